// One exposure through a grid, by its spatial harmonics: Takeda et al., JOSA 72, 156 (1982), and Wen et al.,
// Opt. Lett. 35, 1932 (2010).
#include "core/decimation.hpp"
#include "physics/retrieval/differential/differential.hpp"
#include "physics/retrieval/differential/grid_kernels.hpp"

namespace phaseline {
namespace {

/// Its standard deviation in pixels. The default leaves a thousandth of the neighbouring harmonics.
double window_of(const Pattern& pattern) {
  double lowest = 1;
  for (const auto& [x, y] : pattern.carriers) lowest = std::min(lowest, std::hypot(x, y));
  return pattern.window_px.value_or(0.6 / lowest);
}

/// Gives the local mean of an image, and then two frames for each carrier.
class Demodulator {
 public:
  Demodulator(Backend& queue, const Pattern& pattern, Extent frame, Precision precision)
      : queue_(&queue),
        count_(static_cast<int>(pattern.carriers.size())),
        carriers_{pattern.carriers.front(), pattern.carriers.back()},
        mean_(window(queue, pattern, frame, precision, Border::symmetric)),
        harmonic_(window(queue, pattern, frame, precision, Border::constant)) {}

  [[nodiscard]] int carriers() const { return count_; }
  [[nodiscard]] Image allocate_like(const Image& image) const {
    return queue_->allocate(image.extent(), image.type(), 1 + 2 * count_);
  }

  void run(const Image& image, const Image& out) {
    const Image harmonics = out.slice(1, 2 * count_);
    mean_.run(image, out.frame(0));
    queue_->launch<kernels::Demodulate>(harmonics.slice(0, count_), image, out.frame(0), carriers_);
    harmonic_.run(harmonics, harmonics);
  }

 private:
  static Decimator window(Backend& queue, const Pattern& pattern, Extent frame, Precision precision,
                          Border border) {
    const double sigma = window_of(pattern);
    return {queue,
            {.input = frame,
             .output = frame,
             .x = {.sigma = sigma},
             .y = {.sigma = sigma},
             .border = border,
             .precision = precision}};
  }

  Backend* queue_;
  int count_;
  std::array<std::array<double, 2>, 2> carriers_;
  Decimator mean_;
  Decimator harmonic_;
};

class GridMeter final : public PatternMeter {
 public:
  GridMeter(Backend& queue, const Pattern& pattern, std::vector<Image> references, bool seeks_rims)
      : queue_(&queue),
        seeks_rims_(seeks_rims),
        lag_(static_cast<int>(std::ceil(window_of(pattern)))),
        references_(std::move(references)),
        demodulator_(queue, pattern, references_[0].extent(), precision_for(references_[0].type())),
        harmonics_(demodulator_.allocate_like(references_[0])) {}

  void measure(const Image& frames, int reference, const Image& signals, PatternReport& report) override {
    demodulator_.run(frames, harmonics_);
    queue_->launch<kernels::CompareHarmonics>(signals.frame(0), harmonics_, references_[reference],
                                              demodulator_.carriers());
    if (!seeks_rims_) return;
    const kernels::Sums sums = queue_->sum<kernels::SumCurvature>(signals.extent(), signals, lag_);
    report.has_sharp_edges = sums[0] > 0.02 * sums[1];
  }

 private:
  Backend* queue_;
  /// They matter only to what is integrated across them.
  bool seeks_rims_;
  int lag_;
  std::vector<Image> references_;
  Demodulator demodulator_;
  Image harmonics_;
};

DifferentialMethod::MeterMaker prepare_grid(Backend& backend, const Retrieval& retrieval) {
  Pattern pattern = retrieval.pattern;
  Demodulator demodulator(backend, pattern, pattern.references[0].frames.extent(), retrieval.precision);
  std::vector<Image> references;
  for (const Reference& reference : std::exchange(pattern.references, {}))
    demodulator.run(reference.frames, references.emplace_back(demodulator.allocate_like(reference.frames)));
  backend.wait();
  return [pattern, references, seeks_rims = integrates(retrieval)](Backend& queue) {
    return std::make_unique<GridMeter>(queue, pattern, references, seeks_rims);
  };
}

/// A shift s turns a harmonic by -2π carrier·s. Moire fringes have a sensitivity of their own.
PatternResponse grid_response(const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  if (pattern.sensitivity || pattern.period) return response_of_curve(retrieval, pattern.period, -1);
  const auto [per_x, per_y] = refraction_per_pixel(retrieval);
  const double x = -per_x / (2 * kernels::pi);
  const double y = -per_y / (2 * kernels::pi);
  // Until the flats have been seen, it may have any direction.
  if (pattern.carriers.empty()) return {{{{x, 0}, {0, y}}}, true};
  const auto [a, b] = pattern.carriers.front();
  const auto [c, d] = pattern.carriers.back();
  if (pattern.carriers.size() == 2) {
    const double determinant = a * d - b * c;
    return {{{{x * d / determinant, -x * b / determinant}, {-y * c / determinant, y * a / determinant}}},
            true};
  }
  return {{{{std::abs(b) < most_slant * a ? x / a : 0, 0}, {std::abs(a) < most_slant * b ? y / b : 0, 0}}},
          true};
}

}  // namespace

const RetrievalMethod& methods::single_grid() {
  static const DifferentialMethod own{
      .prepare = prepare_grid, .response = grid_response, .resolves_pattern = true};
  static const RetrievalMethod method = differential_method("single-grid", own);
  return method;
}

}  // namespace phaseline
