// Edge illumination: Endrizzi et al., Appl. Phys. Lett. 104, 024106 (2014). Each pixel's illumination curve
// is fitted by one shape that is scaled, moved and blurred.
#include <Eigen/Dense>

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/retrieval/differential/curve_kernels.hpp"
#include "physics/retrieval/differential/differential.hpp"

namespace phaseline {
namespace {

using kernels::Illuminated;

/// The cosine series of a curve whose mean is 1, once it is blurred by exp(-blur · m²).
struct CurveShape {
  std::vector<double> series;
  double blur = 0;
};

/// A periodic Gaussian of that blur, which may grow narrower by half of it.
CurveShape gaussian_shape(double blur, double floor_share) {
  CurveShape shape{{1}, blur / 2};
  for (int m = 1; m == 1 || blur * m * m < 14; ++m)
    shape.series.push_back(2 * (1 - floor_share) * std::exp(-blur * m * m / 2));
  return shape;
}

/// The Gaussian on a floor that best fits the middle column of the reference. Three steps cannot tell a
/// floor.
CurveShape fit_gaussian(Backend& backend, const Image& reference, const Pattern& pattern) {
  const Extent strip = pattern.senses_y ? Extent{std::min(reference.width(), 64), 1}
                                        : Extent{1, std::min(reference.height(), 64)};
  const std::vector<double> pixels =
      to_doubles(download(backend, crop(backend, reference, {centred(strip, reference.extent()), strip})));
  const Eigen::VectorXd curve =
      Eigen::MatrixXd::Map(pixels.data(), strip.area(), pattern.steps).colwise().mean();
  require(curve.maxCoeff() > 1.05 * curve.minCoeff(),
          "the flats show no illumination curve: they hardly change from step to step");
  constexpr int trials = 128;
  double least = HUGE_VAL;
  CurveShape best;
  for (int width = 0; width < trials; ++width) {
    const double sigma = 0.02 + 0.3 * width / trials;
    for (int centre = 0; centre < 4 * trials; ++centre) {
      Eigen::MatrixX2d basis(pattern.steps, 2);
      for (int step = 0; step < pattern.steps; ++step) {
        const double away = std::remainder(pattern.position_of(step) - centre / (4.0 * trials), 1);
        const auto bell = [&](double from) {
          return std::exp(-from * from / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * kernels::pi));
        };
        basis.row(step) << bell(away - 1) + bell(away) + bell(away + 1), pattern.steps > 3 ? 1 : 0;
      }
      const Eigen::Vector2d weights =
          (basis.transpose() * basis).ldlt().solve(basis.transpose() * curve).cwiseMax(0);
      const double misfit = (basis * weights - curve).squaredNorm();
      if (!(misfit < least && weights[0] > 0)) continue;
      least = misfit;
      best = gaussian_shape(2 * std::pow(kernels::pi * sigma, 2), weights[1] / weights.sum());
    }
  }
  return best;
}

/// Whether the steps reach the curve's dark part too, and so tell what is scattered there.
bool covers_period(const Pattern& pattern) {
  std::vector<double> places;
  places.reserve(pattern.steps + 1);
  for (int step = 0; step < pattern.steps; ++step)
    places.push_back(pattern.position_of(step) - std::floor(pattern.position_of(step)));
  std::ranges::sort(places);
  places.push_back(places[0] + 1);
  return pattern.steps > 5 &&
         std::ranges::adjacent_find(places, [](double a, double b) { return b - a > 0.26; }) == places.end();
}

struct IlluminationModel {
  Image places;
  Image series;
  double blur;
  bool fits_floor;

  void fit(Backend& queue, const Image& frames, const Image& reference, const Image& fitted) const {
    with_real(precision_for(fitted.type()), [&]<class Real>(Real) {
      queue.launch(kernels::FitIllumination<Real>{.fitted = fitted,
                                                  .frames = frames,
                                                  .reference = reference,
                                                  .places = places.data<kernels::Complex<Real>>(),
                                                  .steps = frames.frames(),
                                                  .shape = series.data<Real>(),
                                                  .harmonics = series.width() - 1,
                                                  .usual_blur = static_cast<Real>(blur),
                                                  .fits_floor = fits_floor},
                   fitted.extent());
    });
  }
};

class IlluminationMeter final : public PatternMeter {
 public:
  IlluminationMeter(Backend& queue, IlluminationModel model, std::vector<Image> references)
      : queue_(&queue),
        model_(std::move(model)),
        references_(std::move(references)),
        fitted_(queue.allocate(references_[0].extent(), references_[0].type(), Illuminated::count)) {}

  void measure(const Image& frames, int reference, const Image& signals, PatternReport& /*report*/) override {
    model_.fit(*queue_, frames, references_[reference], fitted_);
    queue_->launch<kernels::CompareIllumination>(signals.frame(0), fitted_, references_[reference]);
  }

 private:
  Backend* queue_;
  IlluminationModel model_;
  std::vector<Image> references_;
  Image fitted_;
};

DifferentialMethod::MeterMaker prepare_illumination(Backend& backend, const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  CurveShape shape = pattern.curve.empty() ? fit_gaussian(backend, pattern.references[0].frames, pattern)
                                           : CurveShape{pattern.curve};
  while (shape.series.size() > 2 && std::abs(shape.series.back()) < 1e-3 * shape.series[1])
    shape.series.pop_back();
  std::vector<std::complex<double>> places(pattern.steps);
  for (int step = 0; step < pattern.steps; ++step)
    places[step] = std::polar(1.0, 2 * kernels::pi * pattern.position_of(step));
  const IlluminationModel model{
      upload_factors(backend, places, retrieval.precision),
      upload(backend,
             from_doubles(shape.series, {static_cast<int>(shape.series.size()), 1}, retrieval.precision)),
      shape.blur, covers_period(pattern)};
  std::vector<Image> references;
  for (const Reference& stack : pattern.references) {
    references.push_back(backend.allocate(stack.frames.extent(), stack.frames.type(), Illuminated::count));
    model.fit(backend, stack.frames, {}, references.back());
  }
  return [model, references](Backend& queue) {
    return std::make_unique<IlluminationMeter>(queue, model, references);
  };
}

/// Beamlets that move with the sample's mask reach each place of the curve sooner.
PatternResponse illumination_response(const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  return response_of_curve(
      retrieval, pattern.period.value_or(pattern.senses_y ? retrieval.pixel_size.y : retrieval.pixel_size.x),
      1);
}

}  // namespace

const RetrievalMethod& methods::edge_illumination() {
  static const DifferentialMethod own{
      .prepare = prepare_illumination, .response = illumination_response, .least_steps = 3};
  static const RetrievalMethod method = differential_method("edge-illumination", own);
  return method;
}

}  // namespace phaseline
