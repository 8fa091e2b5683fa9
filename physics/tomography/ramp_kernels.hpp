// The ramp filter, along the rows of projections.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

/// Weights, pads, transforms and filters. A line is an angle. The padding repeats the edges, so that an
/// object which is wider than the field does not end in a step, which the ramp would turn into a bright rim.
struct FilterRows {
  LinePlan line_plan;
  Planes<const float> projections;
  Extent extent;
  /// Points from here on lie left of the detector.
  int wrap;
  const float* weights;
  const Complex<float>* response;
  RowSpectra spectra;

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes> load(int n, int angle, int group) const {
    const int x =
        n < wrap ? clamp(n, 0, extent.width - 1) : clamp(n - line_plan.length(), 0, extent.width - 1);
    const Complex<Lanes> point = pack<Lanes>([&](int i) {
      return projections(x, clamp(group * reals_in<Lanes> + i, 0, extent.height - 1), angle);
    });
    return scaled(point, weights[wide(angle, extent.width) + x]);
  }

  template <class Lanes>
  PHASELINE_HD void store(const Complex<Lanes>& value, int k, int angle, int group) const {
    if (k < spectra.frequencies)
      spectra.at<Lanes>(spectra.sample(angle, k, false), group) = value * response[k];
    const int negated = k == 0 ? 0 : line_plan.length() - k;
    if (negated < spectra.frequencies)
      spectra.at<Lanes>(spectra.sample(angle, negated, true), group) = value * conjugate(response[negated]);
  }
};

/// Back from the spectra to rows. A longer line gives finer samples.
struct RestoreRows {
  LinePlan line_plan;
  RowSpectra spectra;
  Planes<float> filtered;
  Extent extent;

  /// The forward transform of a reversed spectrum is its inverse.
  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes> load(int n, int angle, int group) const {
    const int negated = n == 0 ? 0 : line_plan.length() - n;
    Complex<Lanes> sum{};
    if (n < spectra.frequencies) sum = spectra.at<Lanes>(spectra.sample(angle, n, true), group);
    if (negated < spectra.frequencies)
      sum = sum + spectra.at<Lanes>(spectra.sample(angle, negated, false), group);
    return sum;
  }

  template <class Lanes>
  PHASELINE_HD void store(const Complex<Lanes>& value, int x, int angle, int group) const {
    if (x >= extent.width) return;
    unpack(value, [&](int i, float real) {
      if (const int y = group * reals_in<Lanes> + i; y < extent.height) filtered(x, y, angle) = real;
    });
  }
};

using RampKernels = Family<FilterRows, RestoreRows>;
RampKernels family_of(RampKernels);

}  // namespace phaseline::kernels
