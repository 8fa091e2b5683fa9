// 2-D transforms from FFTW's 1-D plans, over rows and over blocks of columns. That is three times faster than
// its unmeasured 2-D plan, and measuring one would take seconds.
#include "core/cpu/transforms.hpp"

#include <fftw3.h>
#include <pthread.h>

#include "core/error.hpp"

namespace phaseline::cpu {
namespace {

/// FFTW has each function twice.
template <class Real, auto InSingle, auto InDouble>
constexpr auto either = std::get<(std::is_same_v<Real, float> ? 0 : 1)>(std::pair(InSingle, InDouble));

/// FFTW runs plans on any thread, but makes and destroys them on one at a time.
std::mutex planner;
/// A fork must not copy the lock while another thread holds it.
[[maybe_unused]] const int fork_waits =
    pthread_atfork([] { planner.lock(); }, [] { planner.unlock(); }, [] { planner.unlock(); });

template <class Real>
class FftwPlan final : public Fft {
 public:
  FftwPlan(ThreadPool& pool, Extent extent, Domain domain)
      : pool_(&pool),
        real_(domain == Domain::real),
        scratch_({kernels::round_up(std::max(extent.width, extent.height), 8) + 8, 2 * block},
                 pixel_type_of<std::complex<Real>>(), pool.size()) {
    auto* in = as<Complex>(line(0, 0));
    auto* out = as<Complex>(line(0, block));
    const auto complex = [&](int length, int sign) { return plan(plan_complex, length, in, out, sign); };
    rows_forward_ =
        real_ ? plan(plan_from_real, extent.width, as<Real>(in), out) : complex(extent.width, FFTW_FORWARD);
    rows_inverse_ =
        real_ ? plan(plan_to_real, extent.width, in, as<Real>(out)) : complex(extent.width, FFTW_BACKWARD);
    columns_forward_ = complex(extent.height, FFTW_FORWARD);
    columns_inverse_ = complex(extent.height, FFTW_BACKWARD);
  }

  void forward(const Image& in, const Image& out) override {
    transform_rows(in, out, rows_forward_.get());
    transform_columns(out, columns_forward_.get());
  }

  void inverse(const Image& in, const Image& out) override {
    if (real_) transform_columns(in, columns_inverse_.get());
    transform_rows(in, out, rows_inverse_.get());
    if (!real_) transform_columns(out, columns_inverse_.get());
  }

 private:
  using RawPlan = std::conditional_t<std::is_same_v<Real, float>, fftwf_plan_s, fftw_plan_s>;
  using Complex = std::conditional_t<std::is_same_v<Real, float>, fftwf_complex, fftw_complex>;
  static constexpr auto plan_complex = either<Real, fftwf_plan_dft_1d, fftw_plan_dft_1d>;
  static constexpr auto plan_from_real = either<Real, fftwf_plan_dft_r2c_1d, fftw_plan_dft_r2c_1d>;
  static constexpr auto plan_to_real = either<Real, fftwf_plan_dft_c2r_1d, fftw_plan_dft_c2r_1d>;
  static constexpr auto run_complex = either<Real, fftwf_execute_dft, fftw_execute_dft>;
  static constexpr auto run_from_real = either<Real, fftwf_execute_dft_r2c, fftw_execute_dft_r2c>;
  static constexpr auto run_to_real = either<Real, fftwf_execute_dft_c2r, fftw_execute_dft_c2r>;
  static constexpr auto destroy = either<Real, fftwf_destroy_plan, fftw_destroy_plan>;

  using Value = std::complex<Real>;
  struct Destroy {
    void operator()(RawPlan* plan) const {
      const std::scoped_lock lock(planner);
      destroy(plan);
    }
  };
  using Plan = std::unique_ptr<RawPlan, Destroy>;

  static constexpr int block = 16;

  template <class To>
  static To* as(void* pointer) {
    return static_cast<To*>(pointer);
  }

  template <class Planner, class... Arguments>
  static Plan plan(Planner make, int length, Arguments... arguments) {
    const std::scoped_lock lock(planner);
    auto* made = make(length, arguments..., FFTW_ESTIMATE);
    if (made == nullptr) throw DeviceError("FFTW cannot plan a transform of ", length, " points");
    return Plan(made);
  }

  /// Every transform goes between lines of the scratch, which all have the alignment that was planned for.
  [[nodiscard]] Value* line(int thread, int index) const {
    return scratch_.data<Value>() + scratch_.extent().index(0, index, thread);
  }

  void transform_rows(const Image& in, const Image& out, RawPlan* plan) {
    const std::size_t in_bytes = in.bytes() / in.height();
    const std::size_t out_bytes = out.bytes() / out.height();
    pool_->for_each(in.height(), [&](int y, int thread) {
      Value* from = line(thread, 0);
      Value* to = line(thread, block);
      std::memcpy(as<void>(from), in.data<std::byte>() + y * in_bytes, in_bytes);
      if (!is_complex(in.type())) {
        run_from_real(plan, as<Real>(from), as<Complex>(to));
      } else if (!is_complex(out.type())) {
        run_to_real(plan, as<Complex>(from), as<Real>(to));
      } else {
        run_complex(plan, as<Complex>(from), as<Complex>(to));
      }
      std::memcpy(out.data<std::byte>() + y * out_bytes, to, out_bytes);
    });
  }

  void transform_columns(const Image& image, RawPlan* plan) {
    const Extent extent = image.extent();
    const std::int64_t pitch = scratch_.width();
    pool_->for_each(kernels::divide_up(extent.width, block), [&](int index, int thread) {
      const int count = std::min(block, extent.width - index * block);
      Value* pixels = image.data<Value>() + extent.index(index * block, 0);
      Value* from = line(thread, 0);
      Value* to = line(thread, block);
      for (int y = 0; y < extent.height; ++y) {
        for (int x = 0; x < count; ++x) from[x * pitch + y] = pixels[extent.index(x, y)];
      }
      for (int x = 0; x < count; ++x)
        run_complex(plan, as<Complex>(from + x * pitch), as<Complex>(to + x * pitch));
      for (int y = 0; y < extent.height; ++y) {
        for (int x = 0; x < count; ++x) pixels[extent.index(x, y)] = to[x * pitch + y];
      }
    });
  }

  ThreadPool* pool_;
  bool real_;
  Image scratch_;
  Plan rows_forward_;
  Plan rows_inverse_;
  Plan columns_forward_;
  Plan columns_inverse_;
};

}  // namespace

std::unique_ptr<Fft> plan_fftw(ThreadPool& pool, Extent extent, Precision precision, Fft::Domain domain) {
  return with_real(precision, [&]<class Real>(Real) -> std::unique_ptr<Fft> {
    return std::make_unique<FftwPlan<Real>>(pool, extent, domain);
  });
}

}  // namespace phaseline::cpu
