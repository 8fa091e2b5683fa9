#include "physics/simulation/coherence.hpp"

#include <boost/units/cmath.hpp>
#include <numeric>

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "physics/simulation/body_estimates.hpp"
#include "physics/simulation/planes.hpp"
#include "physics/sources/spot.hpp"

namespace phaseline {
namespace {

using Along = Length Lengths::*;

constexpr const char* cheaper_source =
    "check source.size, and give a source grating as a picture of its slits under source.spot";

/// The standard deviation of a pixel's response, in the plane z = 0.
Length response_sigma(const Experiment& experiment, Along axis) {
  const Detector& detector = experiment.detector;
  const double sigma = std::hypot((detector.psf().*axis).value() / fwhm_per_sigma,
                                  (detector.pixel_size.*axis).value() / std::sqrt(12.0));
  return sigma / experiment.geometry().magnification() * units::m;
}

/// Whether the detector could tell that the wave goes on from that plane. Diffraction over the gap changes
/// the image by about λ · gap/(2πσ²) of its contrast, and the source's blur over it by a tenth of blur/σ.
bool is_in_contact(const Experiment& experiment, Length z) {
  const Length gap = scaled_depth(experiment, experiment.detector.distance) - scaled_depth(experiment, z);
  const Length wavelength = wavelength_of(mean_energy(experiment.source.filtered_spectrum()));
  return std::ranges::all_of(std::array{&Lengths::x, &Lengths::y}, [&](Along axis) {
    const Length sigma = response_sigma(experiment, axis);
    const Length blur =
        experiment.source.fwhm().*axis / fwhm_per_sigma * in(gap, *experiment.source.distance);
    return in(wavelength, sigma) * in(gap, sigma) < 2 * kernels::pi * 1e-3 && blur < 0.02 * sigma;
  });
}

std::optional<Length> find_first_mask(const Experiment& experiment, const DepthRange& sample) {
  std::optional<Length> first;
  for (const Body& optic : experiment.optics) {
    const Length z = Experiment::plane_of(optic);
    if (z > sample.to && (!first || z < *first) && is_in_contact(experiment, z)) first = z;
  }
  return first;
}

/// A plane whose transmission varies along some axis.
struct Structure {
  Length depth;
  /// How far it may shift from one point to the next, for a parabola to follow the image between them.
  Length stride;
};

/// The sample comes first, as the middle and the ends of its depth. The strides are chosen, and the tests
/// hold them to a sum over many more points.
std::vector<Structure> structures_along(const Experiment& experiment, Along axis, const DepthRange& sample,
                                        const Coherence& coherence) {
  constexpr double strides_across_a_bar = 8;
  const Length for_detector = response_sigma(experiment, axis) / 2.0;
  Length sample_stride = for_detector;
  for (const Body& body : experiment.sample) {
    if (const Detail detail = detail_of(body, experiment, true); detail.is_periodic)
      sample_stride = std::min<Length>(sample_stride, detail.narrowest.*axis / strides_across_a_bar);
  }
  const auto stride_of = [&](const Detail& detail) {
    return std::min<Length>(for_detector, detail.narrowest.*axis / strides_across_a_bar);
  };
  Length finest = sample_stride;
  for (const Body& optic : experiment.optics)
    finest = std::min(finest, stride_of(detail_of(optic, experiment, false)));

  // The harmonics of any grating beat with the finest bars, and so do a body's edges, though weakly.
  const Length for_edges = 4.0 * finest;
  std::vector<Structure> found;
  for (const Length& z : {Length((sample.from + sample.to) / 2.0), sample.from, sample.to}) {
    if (!experiment.sample.empty())
      found.push_back({scaled_depth(experiment, z), std::min(sample_stride, for_edges)});
  }
  for (const Body& optic : experiment.optics) {
    const Detail detail = detail_of(optic, experiment, false);
    const Length z = Experiment::plane_of(optic);
    if (std::isinf((detail.narrowest.*axis).value()) || coherence.is_mask(z)) continue;
    found.push_back(
        {scaled_depth(experiment, z), detail.is_periodic ? finest : std::min(stride_of(detail), for_edges)});
  }
  return found;
}

CoherenceAxis plan_axis(const Experiment& experiment, Along axis, const std::vector<Structure>& structures,
                        Length end) {
  const Source& source = experiment.source;
  CoherenceAxis plan;
  if (!structures.empty()) plan.reference = std::ranges::min(structures, {}, &Structure::stride).depth;
  plan.lever = in(scaled_depth(experiment, end) - plan.reference, *source.distance);
  const Length sigma = source.fwhm().*axis / fwhm_per_sigma;
  double strides_per_sigma = 0;
  for (const auto& [depth, stride] : structures)
    strides_per_sigma =
        std::max(strides_per_sigma, in(abs(depth - plan.reference), *source.distance) * in(sigma, stride));

  const Length reach = spot_reach(source).*axis;
  if (strides_per_sigma >= 0.25) {
    plan.spacing = sigma / std::max(strides_per_sigma, 1.0);
    require(in(reach, plan.spacing) < 1e4, "these optics would take over 20000 points across the source; ",
            cheaper_source);
    plan.half = static_cast<int>(std::ceil(in(reach, plan.spacing) - 0.5));
  } else if (strides_per_sigma >= 0.005) {
    plan.half = 1;
    plan.spacing = std::sqrt(3.0) * sigma;  // Gauss and Hermite's three points.
  }
  plan.needed = 2 * plan.half + 1;
  const int wanted = experiment.numerics.source_points.value_or(plan.needed);
  if (strides_per_sigma > 0 && wanted / 2 != plan.half) {
    plan.half = wanted / 2;
    plan.spacing = reach / std::max<double>(plan.half, 1);
  }
  return plan;
}

/// Lagrange's weights on the points -1, 0 and 1, for a value at t. They keep a distribution's mean and
/// variance.
std::array<double, 3> parabola_weights(double t) { return {t * (t - 1) / 2, 1 - t * t, t * (t + 1) / 2}; }

void add_tap(BlurTaps& taps, int index, double weight) {
  if (taps.weights.empty()) taps.start = index;
  for (; taps.start > index; --taps.start) taps.weights.insert(taps.weights.begin(), 0);
  if (index - taps.start >= std::ssize(taps.weights)) taps.weights.resize(index - taps.start + 1);
  taps.weights[index - taps.start] += weight;
}

/// For each point of the axis, the profile times that point's share in the interpolation, on the grid.
std::vector<BlurTaps> taps_for(const SpotProfile& profile, const CoherenceAxis& axis, Length step) {
  std::vector<BlurTaps> taps(2 * axis.half + 1);
  for (const auto& [position, weight] : profile) {
    const double samples = axis.lever * in(position, step);
    const auto nearest_sample = static_cast<int>(std::lround(samples));
    const auto spread = [&](BlurTaps& own, double share) {
      if (samples == nearest_sample) return add_tap(own, nearest_sample, share);
      const std::array<double, 3> weights = parabola_weights(samples - nearest_sample);
      for (int i = 0; i < 3; ++i) add_tap(own, nearest_sample + i - 1, share * weights[i]);
    };
    if (axis.half == 0) {
      spread(taps[0], weight);
      continue;
    }
    const double points = in(position, axis.spacing);
    const int nearest = std::clamp(static_cast<int>(std::lround(points)), 1 - axis.half, axis.half - 1);
    const std::array<double, 3> weights = parabola_weights(points - nearest);
    for (int i = 0; i < 3; ++i) spread(taps[axis.half + nearest + i - 1], weight * weights[i]);
  }
  return taps;
}

double sum_of(const BlurTaps& taps) { return std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0); }

double size_of(const BlurTaps& taps) {
  return std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0,
                         [](double sum, double weight) { return sum + std::abs(weight); });
}

double total_of(const std::vector<SourcePoint>& points) {
  double total = 0;
  for (const SourcePoint& point : points) {
    for (const auto& [along_x, along_y] : point.blurs) total += sum_of(along_x) * sum_of(along_y);
  }
  return total;
}

/// Drops the dark parts of the source, which together have under 1e-3 of its light, and makes the rest 1.
void normalise(std::vector<SourcePoint>& points) {
  const double dark = 1e-3 * total_of(points) / static_cast<double>(points.size() * points[0].blurs.size());
  for (SourcePoint& point : points) {
    std::erase_if(point.blurs, [&](const SourcePoint::Blur& blur) {
      return size_of(blur.along_x) * size_of(blur.along_y) < dark;
    });
  }
  std::erase_if(points, [](const SourcePoint& point) { return point.blurs.empty(); });
  const double total = total_of(points);
  for (SourcePoint& point : points) {
    for (SourcePoint::Blur& blur : point.blurs) {
      for (double& weight : blur.along_x.weights) weight /= total;
    }
  }
}

}  // namespace

Coherence::Coherence(const Experiment& experiment)
    : is_gaussian_(!experiment.source.spot), source_distance_(experiment.source.distance.value_or(units::m)) {
  const Lengths size = experiment.source.fwhm();
  if (size.x.value() == 0 && size.y.value() == 0) return;
  const DepthRange sample = acting_depths(experiment);
  if (!experiment.numerics.source_points) first_mask_ = find_first_mask(experiment, sample);
  const auto along = [&](Along axis) {
    return plan_axis(experiment, axis, structures_along(experiment, axis, sample, *this),
                     first_mask_.value_or(experiment.detector.distance));
  };
  x_ = along(&Lengths::x);
  y_ = along(&Lengths::y);
}

Lengths Coherence::image_of(Lengths lengths) const {
  return {lengths.x * std::abs(x_.lever), lengths.y * std::abs(y_.lever)};
}

std::vector<std::string> Coherence::advice() const {
  if (2 * x_.half + 1 < x_.needed || 2 * y_.half + 1 < y_.needed) {
    return {
        concat("simulation.source_points is too low for these optics, so their fringes are wrong: it takes ",
               std::max(x_.needed, y_.needed), ", or auto")};
  }
  if (point_count() <= 1000) return {};
  return {concat("these optics take ", point_count(), " points of the source, each as long as an image; ",
                 cheaper_source)};
}

std::vector<SourcePoint> Coherence::points(const Source& source, Lengths step) const {
  const auto fine_step = [&](const CoherenceAxis& axis, Length sample) -> Length {
    const Length for_grid = sample / std::max(std::abs(axis.lever), 1e-12);
    return (axis.half > 0 ? std::min(for_grid, axis.spacing) : for_grid) / 8.0;
  };
  const Extent counts{2 * x_.half + 1, 2 * y_.half + 1};
  std::vector<SourcePoint> points(counts.area());
  for (const SpotTerm& term : spot_terms(source, {fine_step(x_, step.x), fine_step(y_, step.y)})) {
    const std::vector<BlurTaps> along_x = taps_for(term.along_x, x_, step.x);
    const std::vector<BlurTaps> along_y = taps_for(term.along_y, y_, step.y);
    for (int y = 0; y < counts.height; ++y) {
      for (int x = 0; x < counts.width; ++x) {
        SourcePoint& point = points[counts.index(x, y)];
        point.position = {static_cast<double>(x - x_.half) * x_.spacing,
                          static_cast<double>(y - y_.half) * y_.spacing};
        point.blurs.push_back({along_x[x], along_y[y]});
      }
    }
  }
  normalise(points);
  return points;
}

Lengths Coherence::shift(Lengths point, Length depth) const {
  return {point.x * in(depth - x_.reference, source_distance_),
          point.y * in(depth - y_.reference, source_distance_)};
}

}  // namespace phaseline
