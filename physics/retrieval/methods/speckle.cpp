// Speckle tracking, with the model of Zdora et al., Phys. Rev. Lett. 118, 203903 (2017). In place of a search
// over whole pixels, it takes Gauss-Newton steps on a spline of the reference, from coarse pixels to fine.
#include "core/error.hpp"
#include "core/operations.hpp"
#include "core/statistics.hpp"
#include "physics/retrieval/differential/differential.hpp"
#include "physics/retrieval/differential/separable_filter.hpp"
#include "physics/retrieval/differential/speckle_kernels.hpp"

namespace phaseline {
namespace {

using kernels::Tracked;

constexpr int equation_frames = kernels::SpeckleEquations<float>::entries;

/// Two halvings reach shifts of about six pixels.
std::vector<Extent> pyramid_of(Extent frame) {
  std::vector<Extent> levels{frame};
  while (levels.size() < 3 && std::min(levels.back().width, levels.back().height) >= 8)
    levels.push_back({levels.back().width / 2, levels.back().height / 2});
  return levels;
}

/// Near Nyquist's frequency a spline's slope is too small and fine speckle is aliased, which biases the
/// shifts by 3%. The gain 1 - sin⁶(πf) takes that band out of both stacks, and widens nothing.
SeparableFilter band_limiter(Backend& queue, const Image& like) {
  return {queue, {1 / 64.0, -6 / 64.0, 15 / 64.0, 44 / 64.0, 15 / 64.0, -6 / 64.0, 1 / 64.0}, like};
}

/// It undoes the quintic B-spline's own samples, 1, 26, 66, 26 and 1 over 120: Unser, IEEE Signal Process.
/// Mag. 16(6), 22 (1999). It falls by 0.43 with each tap.
SeparableFilter spline_prefilter(Backend& queue, const Image& like) {
  constexpr int reach = 18;
  constexpr int frequencies = 128;
  std::vector<double> weights(2 * reach + 1);
  for (int k = 0; k < frequencies; ++k) {
    const double angle = 2 * kernels::pi * k / frequencies;
    const double gain = 120 / (66 + 52 * std::cos(angle) + 2 * std::cos(2 * angle));
    for (int i = -reach; i <= reach; ++i) weights[reach + i] += gain * std::cos(i * angle) / frequencies;
  }
  return {queue, weights, like};
}

/// A reference at one level of the pyramid.
struct SplinedReference {
  /// Of kernels::Positions.
  Image spline;
  Image mean;
};

SplinedReference spline_reference(Backend& backend, const Image& frames) {
  const Extent extent = frames.extent();
  const Precision precision = precision_for(frames.type());
  const Image coefficients = backend.allocate(extent, frames.type(), frames.frames());
  const SeparableFilter prefilter = spline_prefilter(backend, frames);
  prefilter.run(frames, coefficients);

  constexpr int lanes = kernels::Positions<float>::count;
  const int groups = kernels::divide_up(frames.frames(), lanes);
  SplinedReference reference{backend.allocate(extent, frames.type(), lanes * groups),
                             backend.allocate(extent, frames.type(), 1)};
  with_real(precision, [&]<class Real>(Real) {
    backend.launch(kernels::Interleave<Real>{reference.spline, coefficients, frames.frames()}, extent,
                   groups);
  });
  for (int i = 0; i < frames.frames(); ++i)
    paste(backend, frames.frame(i), coefficients.frame(0), {.weight = 1.0 / frames.frames(), .add = i > 0});
  constexpr double wider_than_speckle_px = 6;
  const SeparableFilter smoother = SeparableFilter::gaussian(backend, wider_than_speckle_px, frames);
  smoother.run(coefficients.frame(0), reference.mean);
  backend.wait();
  return reference;
}

/// [reference][level]
using SplinedReferences = std::vector<std::vector<SplinedReference>>;

class SpeckleMeter final : public PatternMeter {
 public:
  SpeckleMeter(Backend& queue, SplinedReferences references, int positions, double window_px, double reach)
      : queue_(&queue),
        references_(std::move(references)),
        reach_(reach),
        limiter_(band_limiter(queue, references_[0][0].mean)) {
    const Image& finest = references_[0][0].mean;
    const Precision precision = precision_for(finest.type());
    for (const Extent extent : pyramid_of(finest.extent())) {
      const auto allocate = [&](int frames) { return queue.allocate(extent, finest.type(), frames); };
      const Image tracked = allocate(Tracked::count);
      Level level{SeparableFilter::gaussian(queue, window_px, tracked), allocate(equation_frames),
                  allocate(equation_frames), tracked, allocate(positions)};
      if (!levels_.empty()) {
        level.halver = Decimator(queue, {.input = levels_.back().tracked.extent(),
                                         .output = extent,
                                         .x = {2},
                                         .y = {2},
                                         .precision = precision});
      }
      levels_.push_back(std::move(level));
    }
  }

  void measure(const Image& frames, int reference, const Image& signals, PatternReport& /*report*/) override {
    limiter_.run(frames, levels_[0].sample);
    for (std::size_t i = 1; i < levels_.size(); ++i)
      levels_[i].halver->run(levels_[i - 1].sample, levels_[i].sample);
    Image coarse;
    for (std::size_t i = levels_.size(); i-- > 0;) {
      track(levels_[i], references_[reference][i], coarse);
      coarse = levels_[i].tracked;
    }
    queue_->launch<kernels::CarryToSample>(signals.frame(0), levels_[0].tracked, reach_);
    queue_->launch<kernels::UndoFocusing>(signals.frame(0), reach_);
  }

 private:
  struct Level {
    SeparableFilter window;
    /// Of each pixel, and of the window around it.
    Image equations;
    Image windowed;
    Image tracked;
    Image sample;
    std::optional<Decimator> halver = {};
  };

  void track(Level& level, const SplinedReference& reference, const Image& coarse) {
    constexpr int steps = 3;
    for (int step = 0; step < steps; ++step) {
      queue_->launch<kernels::LineariseSpeckle>(level.equations.frame(0), level.sample, reference.spline,
                                                reference.mean, step == 0 ? Image() : level.tracked,
                                                level.sample.frames());
      level.window.run(level.equations, level.windowed);
      queue_->launch<kernels::SolveSpeckle>(level.tracked.frame(0), level.windowed, step == 0,
                                            step == 0 ? coarse : Image());
    }
  }

  Backend* queue_;
  SplinedReferences references_;
  /// How far a ray moves for each pixel that the speckle does.
  double reach_;
  SeparableFilter limiter_;
  std::vector<Level> levels_;
};

/// In pixels: the speckle's contrast over its slope, as RMS values.
double speckle_size(Backend& backend, const Image& frame) {
  const kernels::Sums sums = backend.sum<kernels::SumDifferences>(frame.extent(), frame);
  return sums[0] > 0 ? std::sqrt(sums[1] / 2 / sums[0]) : 0;
}

DifferentialMethod::MeterMaker prepare_speckle(Backend& backend, const Retrieval& retrieval) {
  const Pattern& pattern = retrieval.pattern;
  SplinedReferences references;
  for (const Reference& stack : pattern.references) {
    require(contrast_of(backend, stack.frames) > 1e-4, "the flats show no speckle");
    Image frames = backend.allocate(stack.frames.extent(), stack.frames.type(), pattern.steps);
    const SeparableFilter limiter = band_limiter(backend, frames);
    limiter.run(stack.frames, frames);
    std::vector<SplinedReference>& levels = references.emplace_back();
    for (const Extent extent : pyramid_of(frames.extent())) {
      if (extent != frames.extent()) frames = bin(backend, frames, {2, 2});
      levels.push_back(spline_reference(backend, frames));
    }
  }
  // To fix the four unknowns, the window must hold enough grains over all positions.
  const double size = speckle_size(backend, pattern.references[0].frames.frame(0));
  const double window =
      pattern.window_px.value_or(std::max(1.5, std::max(3.0, 1.5 * size) / std::sqrt(pattern.steps)));
  const double reach = pattern.knows_refraction ? 1e-6 * refraction_per_pixel(retrieval)[0] *
                                                      in(retrieval.geometries[0].effective_distance(),
                                                         retrieval.sample_pixel_size().x)
                                                : 1;
  return [references, positions = pattern.steps, window, reach](Backend& queue) {
    return std::make_unique<SpeckleMeter>(queue, references, positions, window, reach);
  };
}

PatternResponse speckle_response(const Retrieval& retrieval) {
  const auto [x, y] = refraction_per_pixel(retrieval);
  return {{{{x, 0}, {0, y}}}};
}

}  // namespace

const RetrievalMethod& methods::speckle() {
  static const DifferentialMethod own{.prepare = prepare_speckle,
                                      .response = speckle_response,
                                      .scratch_frames = 4 * equation_frames,
                                      .gives_intensity = true,
                                      .resolves_pattern = true};
  static const RetrievalMethod method = differential_method("speckle", own);
  return method;
}

}  // namespace phaseline
