// Pixel kernels for the corrections that do not fit in a filter's first pass.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// The calibration for a flat part of the way from one to another, and a beam `flux` times as strong.
template <class Real>
struct BlendFlats {
  Pixels<Calibration<Real>> out;
  Pixels<const Calibration<Real>> before;
  Pixels<const Calibration<Real>> after;
  Real fraction;
  Real flux;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    out(x, y) = {before(x, y).dark,
                 1 / (flux * ((1 - fraction) / before(x, y).gain + fraction / after(x, y).gain))};
  }
};

/// `before` may be empty, for frames that needed no calibration.
template <class Real>
struct AmendGain {
  Pixels<Calibration<Real>> out;
  Pixels<const Calibration<Real>> before;
  Pixels<const float> gain;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Calibration<Real> pixel = before.data != nullptr ? before(x, y) : Calibration<Real>{0, 1};
    out(x, y) = {pixel.dark, pixel.gain * gain(x, y)};
  }
};

template <class Real>
PHASELINE_HD Real median_of_three(Real a, Real b, Real c) {
  return a < b ? clamp(c, a, b) : clamp(c, b, a);
}

/// The median of the 3 x 3 pixels around one, mirrored at the border. With each row sorted, it is the median
/// of the greatest low, the middle middle and the least high.
template <class Real>
PHASELINE_HD Real median_around(const Real* frame, Extent extent, int x, int y) {
  const int left = source_index(Border::reflect, x - 1, extent.width);
  const int right = source_index(Border::reflect, x + 1, extent.width);
  Real low = std::numeric_limits<Real>::lowest();
  Real high = std::numeric_limits<Real>::max();
  std::array<Real, 3> middles{};
  unrolled<3>([&](int i) {
    const Real* row = frame + extent.index(0, source_index(Border::reflect, y + i - 1, extent.height));
    middles[i] = median_of_three(row[left], row[x], row[right]);
    low = std::max(low, std::min(std::min(row[left], row[right]), row[x]));
    high = std::min(high, std::max(std::max(row[left], row[right]), row[x]));
  });
  return median_of_three(low, median_of_three(middles[0], middles[1], middles[2]), high);
}

/// Replaces pixels that differ from the median around them by more than `threshold`.
template <class Real>
struct RemoveZingers {
  Pixels<Real> out;
  Pixels<const Real> in;
  Real threshold;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real value = in(x, y);
    const Real median = median_around(in.data, in.extent, x, y);
    const bool outlier = std::abs(value - median) > threshold;
    if (outlier) Tally::add(tally->zingers);
    out(x, y) = outlier ? median : value;
  }
};

/// sums(x) = Σ weights[y] · in(x, y), in a fixed order. A second run, on that row of sums as a column, gives
/// the weighted sum of an image.
template <class Real>
struct SumColumns {
  Pixels<Real> sums;
  Pixels<const Real> in;
  const double* weights;

  PHASELINE_HD void operator()(int x, int /*y*/, int /*frame*/) const {
    double sum = 0;
    for (int y = 0; y < in.extent.height; ++y) {
      if (weights[y] != 0) sum += weights[y] * in(x, y);
    }
    sums(x, 0) = static_cast<Real>(sum);
  }
};

/// Divides an image by a level that an earlier kernel worked out, unless that is zero.
template <class Real>
struct Normalise {
  Pixels<Real> image;
  Pixels<const Real> level;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    if (level(0, 0) > 0) image(x, y) /= level(0, 0);
  }
};

/// Divides a transmission by 1 + Σ weight · component.
template <class Real>
struct DivideByFlat {
  static constexpr int most_components = 16;
  Pixels<Real> image;
  Pixels<const float> components;
  std::array<float, most_components> weights;
  int count;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    float flat = 1;
    for (int k = 0; k < count; ++k) flat += weights[k] * components(x, y, k);
    // No flat that the components came from was so dark.
    image(x, y) /= std::max(flat, 0.1F);
  }
};

using CorrectionKernels =
    InBothPrecisions<BlendFlats, AmendGain, RemoveZingers, SumColumns, Normalise, DivideByFlat>;
CorrectionKernels family_of(CorrectionKernels);

}  // namespace phaseline::kernels
