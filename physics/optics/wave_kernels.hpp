// Pixel kernels on the complex wave.
#pragma once

#include <algorithm>

#include "core/fourier/formation_kernels.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline::kernels {

/// Tallies the steps in phase, in radians, between a window's samples, where the beam gets through.
template <class Real>
struct PhaseSteps {
  Layers<Real> layers;
  Region window;
  bool spares_walls;
  Tally* steps;
  Tally* slopes;

  /// Beside the outermost step of a round rim, the next has at least √2 - 1 of its height.
  static constexpr double least_share_on_a_slope = 0.2;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const { static_cast<void>(measure(x, y)); }

  /// Few runs of a row hold a step that could count, and the CPU can vectorise the search for those.
  void row(int y, int /*frame*/) const {
    constexpr int run = 32;
    const auto [width, height] = window.extent;
    Real largest = 0;
    for (int first = 0; first < width; first += run) {
      const bool is_inner = first + run < width && y + 1 < height;
      const Real harmless = std::min<Real>(largest, 0.5) / static_cast<Real>(layers.materials);
      int beyond = 0;
      for (int material = 0; is_inner && material < layers.materials; ++material) {
        const Real* here = &layers.thickness(first + window.origin.x, y + window.origin.y, material);
        const Real* below = here + layers.thickness.extent.width;
        const Real turns = std::abs(layers.interactions[material].turns);
        for (int i = 0; i < run; ++i)
          beyond += turns * std::max(std::abs(here[i + 1] - here[i]), std::abs(below[i] - here[i])) > harmless
                        ? 1
                        : 0;
      }
      if (is_inner && beyond == 0) continue;
      for (int x = first; x < std::min(first + run, width); ++x) largest = std::max(largest, measure(x, y));
    }
  }

  /// Returns the larger of a sample's two steps, in turns.
  [[nodiscard]] PHASELINE_HD Real measure(int x, int y) const {
    Real largest = 0;
    for (const Offset way : {Offset{1, 0}, Offset{0, 1}}) {
      const Real step = step_from(x, y, way);
      if (step == 0) continue;
      largest = std::fmax(largest, std::abs(step));
      const auto size = static_cast<float>(2 * pi * std::abs(step));
      steps->include(Range{size, size});
      if (size <= pi) continue;
      const Real beside =
          std::fmax(step_from(x - way.x, y - way.y, way) / step, step_from(x + way.x, y + way.y, way) / step);
      if (!spares_walls || beside > least_share_on_a_slope) slopes->include(Range{size, size});
    }
    return largest;
  }

  /// In turns.
  [[nodiscard]] PHASELINE_HD Real step_from(int x, int y, Offset way) const {
    constexpr Real opaque = -10;  // An amplitude of a thousandth.
    if (!window.extent.contains(x, y) || !window.extent.contains(x + way.x, y + way.y)) return 0;
    const Interaction<Real> here = layers.at(x + window.origin.x, y + window.origin.y);
    const Interaction<Real> there = layers.at(x + way.x + window.origin.x, y + way.y + window.origin.y);
    return here.log2_amplitude < opaque || there.log2_amplitude < opaque ? 0 : there.turns - here.turns;
  }
};

/// Writes or adds an intensity, as much of it as the masks let through. There may be none.
template <class Real>
struct AddMasked {
  Pixels<Real> sum;
  Pixels<const Real> intensity;
  Layers<Real> masks;
  bool add;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const Real log2_amplitude = masks.at(x, y).log2_amplitude;
    const Real transmission = log2_amplitude == 0 ? 1 : std::exp2(2 * log2_amplitude);
    sum(x, y, frame) = (add ? sum(x, y, frame) : 0) + transmission * intensity(x, y, frame);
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

using WaveKernels = InBothPrecisions<PhaseSteps, AddMasked, MultiplyPropagator>;
WaveKernels family_of(WaveKernels);

}  // namespace phaseline::kernels
