// Kernels that find and undo the shift of a hologram. The shift stays on the back end between them.
#pragma once

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"
#include "core/kernels/tap.hpp"
#include "physics/correction/shift.hpp"

namespace phaseline::kernels {

/// The taps along one axis for out(p) = in(centre + zoom · (p - centre + shift)), by Lagrange interpolation.
/// With `tapered` they fade out towards the border, as a cross-correlation needs.
template <class Real>
struct ShiftTaps {
  static constexpr int count = 6;
  Pixels<Tap<Real>> taps;
  double zoom;
  const double* shift;
  bool tapered;

  /// Rises smoothly over the outer eighth of a line.
  PHASELINE_HD static double taper(int i, int size) {
    const double t = clamp(8 * (std::min(i, size - 1 - i) + 0.5) / size, 0.0, 1.0);
    return t * t * (3 - 2 * t);
  }

  PHASELINE_HD void operator()(int i, int k, int /*frame*/) const {
    const int size = taps.extent.width;
    const double centre = (size - 1) / 2.0;
    const double at = centre + zoom * (i - centre + *shift);
    const int first = static_cast<int>(std::floor(at)) - (count / 2 - 1);
    double numerator = tapered ? taper(i, size) : 1;
    int denominator = 1;
    for (int other = 0; other < count; ++other) {
      numerator *= other == k ? 1 : at - (first + other);
      denominator *= other == k ? 1 : k - other;
    }
    taps(i, k) = {clamp(first + k, 0, size - 1), static_cast<Real>(numerator / denominator)};
  }
};

/// out = max(in, 0) - level
template <class Real>
struct ClampTransmission {
  Pixels<Real> out;
  Pixels<const Real> in;
  Real level;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    out(x, y) = std::max(in(x, y), Real{0}) - level;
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

/// Of a periodic correlation. The search for the highest goes through a few of them at a time.
struct Peak {
  static constexpr int group = 32;
  double value;
  Offset at;
};

template <class Real>
PHASELINE_HD double periodic_value(Pixels<const Real> image, int x, int y) {
  return image(modulo(x, image.extent.width), modulo(y, image.extent.height));
}

/// The highest of each run of rows in each column, within a quarter of the frame; or else the origin.
template <class Real>
struct ColumnPeaks {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 8;
  Pixels<Peak> peaks;
  Pixels<const Real> correlation;

  PHASELINE_HD void operator()(int column, int run, int /*frame*/) const {
    const Extent extent = correlation.extent;
    const int x = column - extent.width / 4;
    const Real* line = &correlation(x < 0 ? x + extent.width : x, 0);
    Real highest = correlation(0, 0);
    Offset at;
    unrolled<Peak::group>([&](int i) {
      const int y = std::min(run * Peak::group + i - extent.height / 4, extent.height / 4);
      const Real value = line[wide(y < 0 ? y + extent.height : y, extent.width)];
      at = value > highest ? Offset{x, y} : at;
      highest = value > highest ? value : highest;
    });
    peaks(column, run) = {highest, at};
  }
};

/// The highest of each group in a list.
struct HigherPeaks {
  Peak* out;
  const Peak* in;
  int count;

  PHASELINE_HD void operator()(int index, int /*y*/, int /*frame*/) const {
    Peak highest = in[wide(index, Peak::group)];
    unrolled<Peak::group>([&](int i) {
      const Peak next = in[std::min(index * Peak::group + i, count - 1)];
      highest = next.value > highest.value ? next : highest;
    });
    out[index] = highest;
  }
};

/// Adds the place of a peak to a shift, refined by the quadratic around it.
template <class Real>
struct AddPeak {
  Shift* shift;
  const Peak* peak;
  Pixels<const Real> correlation;

  PHASELINE_HD void operator()(int /*x*/, int /*y*/, int /*frame*/) const {
    const Offset at = peak->at;
    const double highest = peak->value;
    const auto near = [&](int dx, int dy) { return periodic_value(correlation, at.x + dx, at.y + dy); };
    const double gx = (near(1, 0) - near(-1, 0)) / 2;
    const double gy = (near(0, 1) - near(0, -1)) / 2;
    // The small extra curvature keeps the step finite along a ridge, which a straight fibre gives.
    const double damping = 1e-4 * std::abs(highest) + std::numeric_limits<float>::min();
    const double xx = 2 * highest - near(1, 0) - near(-1, 0) + damping;
    const double yy = 2 * highest - near(0, 1) - near(0, -1) + damping;
    const double xy = (near(1, -1) + near(-1, 1) - near(1, 1) - near(-1, -1)) / 4;
    const double determinant = xx * yy - xy * xy;
    const auto within_a_pixel = [&](double step) {
      return determinant > 0 ? clamp(step / determinant, -1.0, 1.0) : 0;
    };
    shift->x += at.x + within_a_pixel(yy * gx - xy * gy);
    shift->y += at.y + within_a_pixel(xx * gy - xy * gx);
  }
};

using RegistrationKernels =
    InBothPrecisions<ShiftTaps, ClampTransmission, CrossPower, ColumnPeaks, AddPeak>::And<HigherPeaks>;
RegistrationKernels family_of(RegistrationKernels);

}  // namespace phaseline::kernels
