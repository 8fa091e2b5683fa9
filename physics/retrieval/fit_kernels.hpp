// Kernels that fit a phase lag p to a radiograph: the wave is u = exp(-(κ + i) p), with κ = β/δ.
#pragma once

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

template <class Real>
struct Dot {
  enum Term { total, terms };
  Pixels<const Real> a;
  Pixels<const Real> b;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const { sums[total] += a(x, y) * b(x, y); }
};

template <class Real>
struct RaiseToZero {
  Pixels<Real> image;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    image(x, y) = image(x, y) < 0 ? 0 : image(x, y);
  }
};

template <class Real>
struct ExitWave {
  Pixels<Complex<Real>> wave;
  Pixels<const Real> phase;
  Real kappa;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real p = phase(x, y);
    wave(x, y) = scaled(Complex<Real>{std::cos(p), -std::sin(p)}, std::exp(-kappa * p));
  }
};

/// Turns the modelled image into its residual within `fitted`, and zero outside, and sums its square.
template <class Real>
struct Misfit {
  enum Term { squares, terms };
  Pixels<Real> model;
  Pixels<const Real> measured;
  Region fitted;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const bool counts = fitted.extent.contains(x - fitted.origin.x, y - fitted.origin.y);
    const Real residual = counts ? model(x, y) - measured(x, y) : 0;
    model(x, y) = residual;
    sums[squares] += residual * residual;
  }
};

/// The adjoint of a periodic Correlate with a step of two.
template <class Real>
struct Spread {
  Pixels<Real> out;
  Pixels<const Real> in;
  bool vertical;
  Pixels<const Real> taps;
  int start;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int shifted = (vertical ? y : x) - start;
    const int size = vertical ? in.extent.height : in.extent.width;
    Real sum = 0;
    for (int k = shifted & 1; k < taps.extent.width; k += 2) {
      const int from = source_index(Border::periodic, (shifted - k) / 2, size);
      sum += taps(k, 0) * (vertical ? in(x, from) : in(from, y));
    }
    out(x, y) = sum;
  }
};

template <class Real>
struct WeighWave {
  Pixels<Complex<Real>> wave;
  Pixels<const Real> weight;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    wave(x, y) = scaled(wave(x, y), weight(x, y));
  }
};

/// The penalties on p: ½ anchor (p - p₀)² + variation √(|∇p|² + softness²) + ½ negativity min(p, 0)².
struct Penalties {
  double anchor = 0;
  double variation = 0;
  double softness = 1;
  double negativity = 0;
};

/// The gradient of the misfit, from the wave and the weighted one that was carried back from the detector,
/// plus that of the penalties, which it also sums.
template <class Real>
struct PhaseGradient {
  enum Term { penalty, terms };
  Pixels<const Real> phase;
  Pixels<const Real> start;
  Pixels<const Complex<Real>> wave;
  Pixels<const Complex<Real>> returned;
  Real kappa;
  Penalties penalties;
  Pixels<Real> gradient;

  struct Slope {
    Real x;
    Real y;
    Real length;
  };

  [[nodiscard]] PHASELINE_HD Slope slope(int x, int y) const {
    const Real along_x = x + 1 < phase.extent.width ? phase(x + 1, y) - phase(x, y) : 0;
    const Real along_y = y + 1 < phase.extent.height ? phase(x, y + 1) - phase(x, y) : 0;
    const auto softness = static_cast<Real>(penalties.softness);
    return {along_x, along_y, std::sqrt(along_x * along_x + along_y * along_y + softness * softness)};
  }

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Complex<Real> overlap = wave(x, y) * conjugate(returned(x, y));
    const Real departure = phase(x, y) - start(x, y);
    const Real negative = phase(x, y) < 0 ? phase(x, y) : 0;
    const Real pull =
        static_cast<Real>(penalties.anchor) * departure + static_cast<Real>(penalties.negativity) * negative;
    Real total = 2 * (overlap.im - kappa * overlap.re) + pull;
    sums[penalty] +=
        (penalties.anchor * departure * departure + penalties.negativity * negative * negative) / 2;
    if (penalties.variation > 0) {
      const Slope own = slope(x, y);
      const Slope left = x > 0 ? slope(x - 1, y) : Slope{0, 0, 1};
      const Slope above = y > 0 ? slope(x, y - 1) : Slope{0, 0, 1};
      total += static_cast<Real>(penalties.variation) *
               (left.x / left.length + above.y / above.length - (own.x + own.y) / own.length);
      sums[penalty] += penalties.variation * (own.length - penalties.softness);
    }
    gradient(x, y) = total;
  }
};

/// Counts the pixels that differ from the next along x or y by over `limit`. Runs over the extent less one.
template <class Real>
struct Jumps {
  enum Term { count, terms };
  Pixels<const Real> image;
  Real limit;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real own = image(x, y);
    sums[count] += std::abs(image(x + 1, y) - own) > limit || std::abs(image(x, y + 1) - own) > limit ? 1 : 0;
  }
};

using FitKernels =
    InBothPrecisions<Dot, RaiseToZero, ExitWave, Misfit, Spread, WeighWave, PhaseGradient, Jumps>;
FitKernels family_of(FitKernels);

}  // namespace phaseline::kernels
