#include "core/cpu/cpu_backend.hpp"

#include "core/cpu/fftw.hpp"
#include "core/cpu/fused.hpp"
#include "core/cpu/loops.hpp"
#include "core/text.hpp"

namespace phaseline {
namespace {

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

  void launch(const PixelKernel& kernel, Extent extent, int frames) override {
    cpu::run_kernel(pool_, kernel, extent, frames);
  }
  void filter(const FilterKernel& kernel, Extent extent, int frames) override {
    cpu::run_kernel(pool_, kernel, extent, frames);
  }
  kernels::Sums sum(const SumKernel& kernel, Extent extent) override {
    return cpu::run_kernel(pool_, kernel, extent);
  }
  void accumulate(const Image& table) override { cpu::accumulate(pool_, table); }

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

 private:
  void copy_bytes(const void* from, void* to, std::size_t bytes) override { std::memmove(to, from, bytes); }

  ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  return std::make_unique<CpuBackend>(threads > 0 ? threads : available_threads());
}

}  // namespace phaseline
