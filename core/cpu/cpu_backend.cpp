#include "core/cpu/cpu_backend.hpp"

#include "core/cpu/loops.hpp"
#include "core/cpu/transforms.hpp"
#include "core/error.hpp"

namespace phaseline {
namespace {

using cpu::band_rows;

template <class T>
void accumulate_as(ThreadPool& pool, const Image& table) {
  const int width = table.width();
  pool.for_each(kernels::divide_up(table.height(), band_rows), [&](int band, int /*thread*/) {
    for (int y = band * band_rows; y < std::min((band + 1) * band_rows, table.height()); ++y)
      std::partial_sum(table.row<T>(y), table.row<T>(y) + width, table.row<T>(y));
  });
  const int share = kernels::round_up(kernels::divide_up(width, pool.size()), 64);
  pool.for_each(kernels::divide_up(width, share), [&](int part, int /*thread*/) {
    const int end = std::min((part + 1) * share, width);
    for (int y = 1; y < table.height(); ++y) {
      T* row = table.row<T>(y);
      for (int x = part * share; x < end; ++x) row[x] += row[x - width];
    }
  });
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : pool_(threads) {}

  [[nodiscard]] std::string description() const override {
    return concat("CPU (", counted(threads(), "thread"), ")");
  }
  [[nodiscard]] Memory memory() const override { return Memory::host; }
  [[nodiscard]] std::size_t available_bytes() const override { return available_host_bytes(); }
  [[nodiscard]] int threads() const override { return pool_.size(); }
  [[nodiscard]] std::unique_ptr<Backend> fork(int threads) const override {
    return make_cpu_backend(threads);
  }

  Image allocate(Extent extent, PixelType type, int frames) override { return {extent, type, frames}; }
  Image allocate_staging(Extent extent, PixelType type, int frames) override {
    return {extent, type, frames};
  }
  void wait() override {}

  void accumulate(const Image& table) override {
    if (table.type() == PixelType::float64) return accumulate_as<double>(pool_, table);
    accumulate_as<kernels::Tally::Count>(pool_, table);
  }

  std::unique_ptr<Fft> plan_fft(Extent extent, Precision precision, Fft::Domain domain) override {
    return cpu::plan_fftw(pool_, extent, precision, domain);
  }

  std::unique_ptr<FourierFilter> fuse(const FilterSpec& spec) override {
    const auto layout = fused_layout(spec.padding.grid, spec.precision);
    return layout ? cpu::make_fused_filter(*this, pool_, spec, *layout) : nullptr;
  }

  std::unique_ptr<ImageFormation> fuse(const FormationSpec& spec) override {
    const auto layout = fused_layout(spec.grid, spec.precision);
    return layout ? cpu::make_fused_formation(*this, pool_, spec, *layout) : nullptr;
  }

  std::unique_ptr<Diffraction> fuse(const DiffractionSpec& spec) override {
    const auto layout = fused_layout(spec.grid, spec.precision);
    return layout ? cpu::make_fused_diffraction(*this, pool_, spec, *layout) : nullptr;
  }

 private:
  void copy_bytes(const void* from, void* to, std::size_t bytes) override { std::memmove(to, from, bytes); }

  void run(const kernels::Launch& launch) override {
    if (launch.on_cpu == nullptr) throw DeviceError("a kernel for the GPU was launched on the CPU");
    const int bands = kernels::divide_up(launch.extent.height, band_rows);
    pool_.for_each(bands * launch.frames,
                   [&](int task, int /*thread*/) { launch.on_cpu(launch, task % bands, task / bands); });
  }

  QueuedSum start_sum(kernels::Launch launch) override {
    std::vector<kernels::Sums> bands(kernels::divide_up(launch.extent.height, band_rows));
    launch.parts = bands;
    run(launch);
    return [total = total_of(bands)] { return total; };
  }

  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads > 0 ? threads : available_threads());
}

}  // namespace phaseline
