// Kernels of image formation and diffraction: their tables, and the steps of their general forms.
#pragma once

#include "core/fourier/line_fft.hpp"
#include "core/fourier/transmission.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

/// A propagator along one axis, over the length of that axis, in a row for each energy.
template <class Real>
struct ChirpFactors {
  Pixels<Complex<Real>> factors;
  Pixels<const Chirp> chirps;
  bool along_y;
  double distance;
  LineLayout layout;  ///< of no length for the DFT's own order
  double shift = 0;   ///< of the wave, in samples

  PHASELINE_HD void operator()(int index, int line, int /*frame*/) const {
    const int length = factors.extent.width;
    const int bin =
        layout.length() == 0 ? index : layout.frequency(index % layout.groups(), index / layout.groups());
    const double k = 2 * bin > length ? bin - length : bin;
    const Chirp chirp = chirps.data[line];
    const Complex<double> factor =
        transmitted_wave(0.0, (along_y ? chirp.y : chirp.x) * distance * k * k - shift * k / length);
    factors(index, line) = {static_cast<Real>(factor.re / length), static_cast<Real>(factor.im / length)};
  }
};

/// Thickness maps, one for each material, at one energy.
template <class Real>
struct Layers {
  Pixels<const Real> thickness;
  const Interaction<Real>* interactions;
  int materials;

  [[nodiscard]] PHASELINE_HD Interaction<Real> at(int x, int y) const {
    Interaction<Real> sum{0, 0};
    for (int material = 0; material < materials; ++material) {
      const Real t = thickness(x, y, material);
      sum.log2_amplitude += interactions[material].log2_amplitude * t;
      sum.turns += interactions[material].turns * t;
    }
    return sum;
  }
};

/// The wave behind the layers: of a plane wave, or of the one that is there.
template <class Real>
struct Transmit {
  Pixels<Complex<Real>> wave;
  Layers<Real> layers;
  bool multiply;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Interaction<Real> sum = layers.at(x, y);
    const Complex<Real> factor = transmitted_wave(sum.log2_amplitude, sum.turns);
    wave(x, y) = multiply ? wave(x, y) * factor : factor;
  }
};

/// Writes or adds weight · |wave|² over the window of the wave that starts at `origin`, transposed.
template <class Real>
struct AddIntensity {
  Pixels<Real> out;
  Pixels<const Complex<Real>> wave;
  Offset origin;
  Real weight;
  bool add;
  Pixels<const Real> profiles;  ///< may be empty; its row `line` has a factor for each row of the wave
  int line;

  PHASELINE_HD void operator()(int y, int x, int /*frame*/) const {
    const Real factor = profiles.data != nullptr ? weight * profiles(y + origin.y, line) : weight;
    out(y, x) = (add ? out(y, x) : 0) + factor * norm(wave(x + origin.x, y + origin.y));
  }
};

/// Multiplies the window of a wave that starts at `origin` by a transposed image, and the rest by zero.
template <class Real>
struct WeighWave {
  Pixels<Complex<Real>> wave;
  Pixels<const Real> weights;
  Offset origin;
  Real weight;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const bool is_inside = weights.extent.contains(y - origin.y, x - origin.x);
    wave(x, y) = scaled(wave(x, y), is_inside ? weight * weights(y - origin.y, x - origin.x) : 0);
  }
};

/// Writes or adds the gradient for each layer, given the wave that was carried back to them.
template <class Real>
struct AddGradient {
  Pixels<Real> gradient;
  Layers<Real> layers;
  Pixels<const Complex<Real>> returned;
  bool add;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Interaction<Real> sum = layers.at(x, y);
    const Complex<Real> overlap = transmitted_wave(sum.log2_amplitude, sum.turns) * conjugate(returned(x, y));
    for (int material = 0; material < layers.materials; ++material) {
      Real& own = gradient(x, y, material);
      own = (add ? own : 0) + intensity_slope(layers.interactions[material], overlap);
    }
  }
};

using FormationKernels = InBothPrecisions<ChirpFactors, Transmit, AddIntensity, WeighWave, AddGradient>;
FormationKernels family_of(FormationKernels);

}  // namespace phaseline::kernels
