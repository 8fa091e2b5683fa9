// Pixel kernels that take the harmonics out of a grid's image.
#pragma once

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// (image/mean - 1) exp(-2πi carrier·r), as two frames for each carrier.
template <class Real>
struct Demodulate {
  Pixels<Real> harmonics;
  Pixels<const Real> image;
  Pixels<const Real> mean;
  std::array<std::array<double, 2>, 2> carriers;

  PHASELINE_HD void operator()(int x, int y, int carrier) const {
    const double turns = carriers[carrier][0] * x + carriers[carrier][1] * y;
    const auto phase = static_cast<Real>(2 * pi * (turns - std::rint(turns)));
    const Real contrast = ratio_or_zero(image(x, y) - mean(x, y), mean(x, y));
    harmonics(x, y, 2 * carrier) = contrast * std::cos(phase);
    harmonics(x, y, 2 * carrier + 1) = -contrast * std::sin(phase);
  }
};

/// Each has the mean as its first frame, and then the harmonics.
template <class Real>
struct CompareHarmonics {
  Pixels<Real> signals;
  Pixels<const Real> sample;
  Pixels<const Real> reference;
  int carriers;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    Real visibility = 0;
    signals(x, y, Signal::second) = 0;
    for (int i = 0; i < carriers; ++i) {
      const Complex<Real> own{sample(x, y, 2 * i + 1), sample(x, y, 2 * i + 2)};
      const Complex<Real> other{reference(x, y, 2 * i + 1), reference(x, y, 2 * i + 2)};
      const Complex<Real> turn = own * conjugate(other);
      signals(x, y, Signal::first + i) = std::atan2(turn.im, turn.re);
      visibility += ratio_or_zero(std::sqrt(norm(own)), std::sqrt(norm(other)));
    }
    signals(x, y, Signal::visibility) = visibility / static_cast<Real>(carriers);
    signals(x, y, Signal::transmission) = signals(x, y, Signal::intensity) =
        ratio_or_zero(sample(x, y, 0), reference(x, y, 0));
  }
};

/// Of the harmonics' phases: the squares of their second differences over a lag, and of their first
/// differences over eight lags.
template <class Real>
struct SumCurvature {
  static constexpr int terms = 2;
  Pixels<const Real> signals;
  int lag;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    for (int frame = Signal::first; frame <= Signal::second; ++frame) {
      const auto rise = [&](int dx, int dy) {
        return wrapped(nearest_pixel(signals, x + dx, y + dy, frame) - signals(x, y, frame));
      };
      const Real curvature = rise(lag, 0) + rise(-lag, 0) + rise(0, lag) + rise(0, -lag);
      sums[0] += curvature * curvature;
      sums[1] += rise(8 * lag, 0) * rise(8 * lag, 0) + rise(0, 8 * lag) * rise(0, 8 * lag);
    }
  }
};

using GridKernels = InBothPrecisions<Demodulate, CompareHarmonics, SumCurvature>;
GridKernels family_of(GridKernels);

}  // namespace phaseline::kernels
