// Pixel kernels on the complex wave.
#pragma once

#include "core/fourier/fourier_kernels.hpp"

namespace phaseline::kernels {

/// Tallies the steps in phase, in radians, between a window's samples, where the beam gets through.
template <class Real>
struct PhaseSteps {
  Layers<Real> layers;
  Region window;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    constexpr Real opaque = -10;  // An amplitude of a thousandth.
    const Interaction<Real> here = layers.at(x + window.origin.x, y + window.origin.y);
    float largest = 0;
    for (int side = 0; side < 2; ++side) {
      const Offset next{x + 1 - side, y + side};
      if (!window.extent.contains(next.x, next.y)) continue;
      const Interaction<Real> there = layers.at(next.x + window.origin.x, next.y + window.origin.y);
      if (here.log2_amplitude < opaque || there.log2_amplitude < opaque) continue;
      largest = std::fmax(largest, static_cast<float>(2 * pi * std::abs(there.turns - here.turns)));
    }
    tally->include(Range{largest, largest});
  }
};

/// Multiplies a spectrum by a propagator, and by the factor that the inverse transform leaves out. The phase
/// is worked out in double and reduced before it is narrowed.
template <class Real>
struct MultiplyPropagator {
  Pixels<Complex<Real>> spectrum;
  /// λf for one step of the DFT grid: the sine of a direction.
  double sine_x;
  double sine_y;
  double wavelengths;  ///< z/λ
  bool exact;          ///< the angular spectrum's phase, of which Fresnel's is the first term

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const double sx = sine_x * folded(x, spectrum.extent.width);
    const double sy = sine_y * folded(y, spectrum.extent.height);
    const double sine2 = sx * sx + sy * sy;
    double turns = -wavelengths * sine2 / 2;
    double log2_amplitude = 0;
    if (exact && sine2 < 1) {
      turns = -wavelengths * sine2 / (1 + std::sqrt(1 - sine2));  // cos - 1, without the cancellation
    } else if (exact) {
      turns = -wavelengths;
      log2_amplitude = -2 * pi / 0.6931471805599453 * std::abs(wavelengths) * std::sqrt(sine2 - 1);
    }
    Complex<Real>& value = spectrum(x, y);
    value = scaled(value * transmitted_wave(static_cast<Real>(log2_amplitude),
                                            static_cast<Real>(turns - std::rint(turns))),
                   1 / static_cast<Real>(spectrum.extent.area()));
  }
};

using WaveKernels = InBothPrecisions<PhaseSteps, MultiplyPropagator>;
WaveKernels family_of(WaveKernels);

}  // namespace phaseline::kernels
