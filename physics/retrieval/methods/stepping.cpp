// Phase stepping: Weitkamp et al., Opt. Express 13, 6296 (2005), with the dark field of Pfeiffer et al., Nat.
// Mater. 7, 134 (2008).
#include "core/error.hpp"
#include "physics/retrieval/differential/curve_kernels.hpp"
#include "physics/retrieval/differential/differential.hpp"
#include "physics/retrieval/differential/step_fit.hpp"

namespace phaseline {
namespace {

Steps crosswise(const Steps& steps) { return {steps.cross, steps.flux, steps.phases}; }

/// Takes a stack's cells for the fit of its steps, and its pixels' sinusoids.
class StackFitter {
 public:
  StackFitter(Backend& queue, Extent frame, PixelType type, int steps) : queue_(&queue) {
    // Small enough for fringes of 16 pixels, and few enough that the fit takes milliseconds.
    const int side = std::min(frame.width, frame.height) >= 512 ? 8 : 4;
    constexpr int most_cells = 1024;
    cell_ = {std::min(side, frame.width), std::min(side, frame.height)};
    const int rows = std::min(frame.height / cell_.height, 32);
    cells_ = queue.allocate({std::min(frame.width / cell_.width, most_cells / rows), rows}, type, steps);
    inverse_ = queue.allocate({3, steps}, type, 1);
  }

  Curves curves_of(const Image& frames) {
    queue_->launch<kernels::TakeCells>(cells_, frames, cell_);
    const std::vector<double> values = to_doubles(download(*queue_, cells_));
    return {Eigen::MatrixXd::Map(values.data(), cells_.extent().area(), cells_.frames()), cells_.extent()};
  }

  void fit(const Image& frames, const Steps& steps, const Image& fitted) {
    fit_curve(frames, steps, fitted.slice(0, 3));
    if (steps.cross.size() > 0) fit_curve(frames, crosswise(steps), fitted.slice(3, 3));
  }

 private:
  void fit_curve(const Image& frames, const Steps& steps, const Image& fitted) {
    const Eigen::Matrix3Xd inverse = steps.inverse();
    const Precision precision = precision_for(fitted.type());
    const Image table =
        from_doubles({inverse.data(), inverse.data() + inverse.size()}, inverse_.extent(), precision);
    queue_->copy(table, inverse_);
    queue_->wait();
    with_real(precision, [&]<class Real>(Real) {
      queue_->launch(kernels::FitSinusoid<Real>{fitted, frames, inverse_.data<Real>(), frames.frames()},
                     fitted.extent());
    });
  }

  Backend* queue_;
  Extent cell_;
  Image cells_;
  Image inverse_;
};

struct SteppedReference {
  /// Three frames for each curve.
  Image sinusoids;
  /// Absent if the errors are not fitted, and then neither are the sample's.
  std::optional<StepErrors> errors = {};
  Eigen::ArrayXd log_visibility = {};
  double usual_mean = 0;
  double usual_visibility = 0;
};

class SteppingMeter final : public PatternMeter {
 public:
  SteppingMeter(Backend& queue, Steps nominal, std::vector<SteppedReference> references)
      : queue_(&queue),
        nominal_(std::move(nominal)),
        references_(std::move(references)),
        sinusoids_(queue.allocate(references_[0].sinusoids.extent(), references_[0].sinusoids.type(),
                                  references_[0].sinusoids.frames())),
        fitter_(queue, sinusoids_.extent(), sinusoids_.type(), static_cast<int>(nominal_.phases.size())) {}

  void measure(const Image& frames, int index, const Image& signals, PatternReport& report) override {
    const SteppedReference& reference = references_[index];
    Steps steps = nominal_;
    if (reference.errors) {
      steps = fit_steps(fitter_.curves_of(frames), nominal_, reference.log_visibility);
      report.steps = steps.errors_against(nominal_);
      report.reference_steps = reference.errors;
    }
    fitter_.fit(frames, steps, sinusoids_);
    queue_->launch<kernels::CompareSinusoids>(signals.frame(0), sinusoids_, reference.sinusoids,
                                              sinusoids_.frames() / 3, reference.usual_mean / 100,
                                              reference.usual_visibility / 10);
  }

 private:
  Backend* queue_;
  Steps nominal_;
  std::vector<SteppedReference> references_;
  Image sinusoids_;
  StackFitter fitter_;
};

Steps nominal_steps(const Pattern& pattern) {
  Steps steps{Eigen::ArrayXd(pattern.steps), Eigen::ArrayXd::Ones(pattern.steps)};
  for (int step = 0; step < pattern.steps; ++step)
    steps.phases[step] = 2 * kernels::pi * pattern.position_of(step);
  require(steps.fix_curve(), "the steps do not show three different places of the stepping curve");
  if (pattern.cross_positions.empty()) return steps;
  require(std::ssize(pattern.cross_positions) == pattern.steps, "there are ",
          counted(std::ssize(pattern.cross_positions), "cross position"), " for ",
          counted(pattern.steps, "step"));
  steps.cross = 2 * kernels::pi * Eigen::ArrayXd::Map(pattern.cross_positions.data(), pattern.steps);
  require(steps.fix_curve() && crosswise(steps).fix_curve(),
          "the steps do not tell the grating's two axes apart; a raster of at least 3 x 3 does");
  return steps;
}

DifferentialMethod::MeterMaker prepare_stepping(Backend& backend, const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  const Steps nominal = nominal_steps(pattern);
  const bool is_crossed = !pattern.cross_positions.empty();
  const Image& first = pattern.references[0].frames;
  StackFitter fitter(backend, first.extent(), first.type(), pattern.steps);
  std::vector<SteppedReference> references;
  for (const Reference& stack : pattern.references) {
    const Curves curves = fitter.curves_of(stack.frames);
    SteppedReference& reference = references.emplace_back(
        SteppedReference{backend.allocate(first.extent(), first.type(), is_crossed ? 6 : 3)});
    Steps steps = nominal;
    if (pattern.fits_steps && !is_crossed && curves.has_fringes(nominal)) {
      steps = fit_steps(curves, nominal, Eigen::ArrayXd::Zero(curves.values.rows()));
      reference.errors = steps.errors_against(nominal);
    }
    const Sinusoids cells(curves.values, steps);
    reference.log_visibility = cells.visibility.log();
    reference.usual_mean = cells.mean.mean();
    reference.usual_visibility = cells.size.sum() / cells.mean.sum();
    // A curve's second harmonic is never as strong as its first, which would give 0.4 with eight steps.
    require(
        curves.misfit({nominal.phases, steps.flux, nominal.cross}) < 0.6 &&
            cells.visibility.maxCoeff() > Sinusoids::faintest,
        "the flats show no stepping curve over these ", pattern.steps,
        " steps; check the steps, which are as many as the flats unless given, the periods that they span, "
        "and that the gratings match");
    fitter.fit(stack.frames, steps, reference.sinusoids);
  }
  return [nominal, references](Backend& queue) {
    return std::make_unique<SteppingMeter>(queue, nominal, references);
  };
}

/// Fringes that move with the analyser reach each place of the curve later.
PatternResponse stepping_response(const Retrieval& retrieval) {
  return response_of_curve(retrieval, retrieval.pattern.period, -1);
}

}  // namespace

const RetrievalMethod& methods::stepping() {
  static const DifferentialMethod own{
      .prepare = prepare_stepping, .response = stepping_response, .least_steps = 3};
  static const RetrievalMethod method = differential_method("stepping", own);
  return method;
}

}  // namespace phaseline
