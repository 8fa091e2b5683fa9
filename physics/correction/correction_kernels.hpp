// Pixel kernels for the corrections that do not fit in a filter's first pass.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/complex.hpp"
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

/// out(p) = in(centre + zoom · (p - centre) + shift), by Lagrange interpolation through 6 x 6 pixels. With
/// `tapered` it gives the contrast, faded out towards the border, as a cross-correlation needs.
template <class Real>
struct Resample {
  Pixels<Real> out;
  Pixels<const Real> in;
  double zoom;
  double shift_x;
  double shift_y;
  bool tapered;

  struct Stencil {
    int first;
    std::array<Real, 6> weights;
  };

  [[nodiscard]] PHASELINE_HD Stencil stencil(int i, int size, double shift) const {
    const double centre = (size - 1) / 2.0;
    const double at = centre + zoom * (i - centre) + shift;
    const auto t = static_cast<Real>(at - std::floor(at));
    Stencil result{static_cast<int>(std::floor(at)) - 2, {}};
    unrolled<6>([&](int k) {
      Real numerator = 1;
      int denominator = 1;
      unrolled<6>([&](int other) {
        numerator *= other == k ? 1 : t - static_cast<Real>(other - 2);
        denominator *= other == k ? 1 : k - other;
      });
      result.weights[k] = numerator / static_cast<Real>(denominator);
    });
    return result;
  }

  /// Rises smoothly over the outer eighth of a line.
  PHASELINE_HD static Real taper(int i, int size) {
    const Real t = clamp<Real>(
        8 * (static_cast<Real>(std::min(i, size - 1 - i)) + Real{0.5}) / static_cast<Real>(size), 0, 1);
    return t * t * (3 - 2 * t);
  }

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Extent extent = in.extent;
    const Stencil across = stencil(x, extent.width, shift_x);
    const Stencil down = stencil(y, extent.height, shift_y);
    Real contrast = 0;
    unrolled<6>([&](int j) {
      const Real* row = &in(0, clamp(down.first + j, 0, extent.height - 1));
      unrolled<6>([&](int i) {
        contrast +=
            down.weights[j] * across.weights[i] * (row[clamp(across.first + i, 0, extent.width - 1)] - 1);
      });
    });
    out(x, y) = tapered ? contrast * taper(x, extent.width) * taper(y, extent.height)
                        : std::max(1 + contrast, Real{0});
  }
};

/// spectrum *= conj(reference) · gains[kx][|ky|], on half spectra.
template <class Real>
struct CrossPower {
  Pixels<Complex<Real>> spectrum;
  Pixels<const Complex<Real>> reference;
  Pixels<const Real> gains;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real gain = gains(folded(y, spectrum.extent.height), x);
    spectrum(x, y) = scaled(spectrum(x, y) * conjugate(reference(x, y)), gain);
  }
};

using CorrectionKernels =
    InBothPrecisions<BlendFlats, AmendGain, RemoveZingers, SumColumns, Normalise, Resample, CrossPower>;
CorrectionKernels family_of(CorrectionKernels);

}  // namespace phaseline::kernels
