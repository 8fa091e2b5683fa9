#include "physics/retrieval/filter_solver.hpp"

#include "core/decimation.hpp"
#include "core/fourier/fourier_kernels.hpp"
#include "physics/retrieval/retrieval_kernels.hpp"

namespace phaseline {
namespace {

class FilterSolver final : public Solver {
 public:
  FilterSolver(Backend& queue, const FilterSpec& spec) : filter_(prepare(queue, spec)), tally_(queue) {}

  void run(const Corrected& in, const Image& out) override { filter_->run(in.stacks(), out, tally_); }
  [[nodiscard]] kernels::Tally tally() const override { return tally_.read(); }
  [[nodiscard]] bool is_fused() const override { return filter_->is_fused(); }

 private:
  std::unique_ptr<FourierFilter> filter_;
  DeviceTally tally_;
};

/// Filters whole frames, sharpens them, and only then crops and converts.
class SharpeningSolver final : public Solver {
 public:
  SharpeningSolver(Backend& queue, const FilterSpec& spec, const Unsharp& mask)
      : queue_(&queue),
        spec_(spec),
        strength_(mask.coefficient / (mask.form == Unsharp::Form::imagej ? 1 - mask.coefficient : 1)),
        filter_(queue, unconverted(spec)),
        blur_(queue, blur_of(spec, mask.sigma_px)),
        sharp_(queue.allocate(spec.frame, real_type(spec.precision), 1)),
        blurred_(queue.allocate(spec.frame, real_type(spec.precision), 1)),
        tally_(queue) {}

  void run(const Corrected& in, const Image& out) override {
    const int inputs = spec_.inputs();
    for (int index = 0; index < out.frames(); ++index) {
      filter_.run({in.frames.slice(index * inputs, inputs), in.calibration}, sharp_);
      blur_.run(sharp_, blurred_);
      queue_->launch<kernels::Sharpen>(sharp_, blurred_, strength_);
      queue_->launch<kernels::Finish>(out.frame(index), sharp_, spec_.window.origin, spec_.conversion,
                                      tally_.get());
    }
  }

  [[nodiscard]] kernels::Tally tally() const override {
    kernels::Tally total = tally_.read();
    total.include_counts(filter_.tally());
    return total;
  }
  [[nodiscard]] bool is_fused() const override { return filter_.is_fused(); }

 private:
  static FilterSpec unconverted(FilterSpec spec) {
    spec.window = {{}, spec.frame};
    spec.conversion = {kernels::Conversion::Kind::contrast, 1};
    spec.batch = 1;
    return spec;
  }

  static DecimationSpec blur_of(const FilterSpec& spec, double sigma) {
    const DecimationAxis axis{.sigma = sigma, .reach = static_cast<int>(std::ceil(4 * sigma))};
    return {spec.frame, spec.frame, axis, axis, Reduction::mean, Border::symmetric, spec.precision};
  }

  Backend* queue_;
  FilterSpec spec_;
  double strength_;
  FilterSolver filter_;
  Decimator blur_;
  Image sharp_;
  Image blurred_;
  DeviceTally tally_;
};

}  // namespace

FrequencySum squared_frequencies(Extent grid, Lengths pixel) {
  const auto along = [](int length, Length step) {
    std::vector<double> terms(length / 2 + 1);
    for (int k = 0; k <= length / 2; ++k) terms[k] = std::pow(k / (length * step.value()), 2);
    return terms;
  };
  return {along(grid.width, pixel.x), along(grid.height, pixel.y)};
}

double lambda_z(const Retrieval& retrieval, const Geometry& geometry) {
  return (wavelength_of(retrieval.energy) * geometry.effective_distance()).value();
}

PreparedMethod prepare_filter(const Retrieval& retrieval, FilterSpec grid,
                              std::variant<Lorentzian, GainTable> response, Filtered result) {
  using Kind = kernels::Conversion::Kind;
  const bool transmission = retrieval.output_quantity() == Quantity::transmission;
  const bool converts = retrieval.hardening.empty() && !(transmission && result == Filtered::attenuation);
  grid.response = std::move(response);
  grid.conversion = {result == Filtered::attenuation ? Kind::contrast : Kind::attenuation,
                     converts ? output_scale(retrieval) : 1};
  if (converts && transmission) grid.conversion.kind = Kind::transmission;

  const auto make_solver = [grid, mask = retrieval.unsharp](Backend& queue,
                                                            int batch) -> std::unique_ptr<Solver> {
    FilterSpec spec = grid;
    spec.batch = batch;
    if (mask) return std::make_unique<SharpeningSolver>(queue, spec, *mask);
    return std::make_unique<FilterSolver>(queue, spec);
  };
  return {.make_solver = make_solver, .gives_attenuation = !converts};
}

}  // namespace phaseline
