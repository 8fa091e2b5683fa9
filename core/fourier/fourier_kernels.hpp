// Kernels around the transforms, for the general forms of a filter and of image formation.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/fourier/transmission.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// Corrects, mends and pads frames, and subtracts `level`. Runs over the padded grid.
template <class Real>
struct Correct {
  Radiographs<Real> frames;
  Padding padding;
  Real level;
  Real* out;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const Offset at{x - padding.origin.x, y - padding.origin.y};
    const int from_x = source_index(padding.border, at.x, frames.extent.width);
    const int from_y = source_index(padding.border, at.y, frames.extent.height);
    const Real value = from_x < 0 || from_y < 0
                           ? static_cast<Real>(padding.constant)
                           : frames.transmission(from_x, from_y, frame, frames.extent.contains(at.x, at.y));
    out[padding.grid.index(x, y, frame)] = value - level;
  }
};

/// sum (+)= spectrum · gain on the half spectrum of a real image, with gain = scale · table[kx][|ky|], or
/// scale/(1 + along_x[kx] + along_y[|ky|]) if there is no table.
template <class Real>
struct ApplyResponse {
  const Complex<Real>* spectrum;
  Complex<Real>* sum;
  Extent extent;
  const Real* table;
  const Real* along_x;
  const Real* along_y;
  Real scale;
  bool add;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int ky = folded(y, extent.height);
    const Real gain = table != nullptr ? scale * table[wide(x, extent.height / 2 + 1) + ky]
                                       : scale / (1 + along_x[x] + along_y[ky]);
    const std::int64_t at = extent.index(x, y);
    const Complex<Real> filtered = scaled(spectrum[at], gain);
    sum[at] = add ? sum[at] + filtered : filtered;
  }
};

/// Crops filtered contrast to a window and converts it. Runs over the window.
template <class Real>
struct Finish {
  const Real* contrast;
  Extent extent;
  Region window;
  Conversion conversion;
  Real* out;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    unsigned clamped = 0;
    const Real value =
        Conversion::apply(conversion.kind, static_cast<Real>(conversion.scale),
                          contrast[extent.index(x + window.origin.x, y + window.origin.y, frame)], clamped);
    out[window.extent.index(x, y, frame)] = value;
    if (clamped > 0) Tally::add(tally->clamped);
    tally->include(Range{static_cast<float>(value), static_cast<float>(value)});
  }
};

/// Thickness maps, one for each material, at one energy.
template <class Real>
struct Layers {
  const Real* thickness;
  Extent extent;
  int materials;
  const Interaction<Real>* interactions;

  [[nodiscard]] PHASELINE_HD Interaction<Real> at(int x, int y) const {
    Interaction<Real> sum{0, 0};
    for (int material = 0; material < materials; ++material) {
      const Real t = thickness[extent.index(x, y, material)];
      sum.log2_amplitude += interactions[material].log2_amplitude * t;
      sum.turns += interactions[material].turns * t;
    }
    return sum;
  }
};

/// The wave behind the layers: of a plane wave, or of the one that is there.
template <class Real>
struct Transmit {
  Layers<Real> layers;
  Complex<Real>* wave;
  bool multiply;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Interaction<Real> sum = layers.at(x, y);
    const Complex<Real> factor = transmitted_wave(sum.log2_amplitude, sum.turns);
    Complex<Real>& value = wave[layers.extent.index(x, y)];
    value = multiply ? value * factor : factor;
  }
};

using FourierKernels = InBothPrecisions<Correct, ApplyResponse, Finish, Transmit>;
FourierKernels family_of(FourierKernels);

}  // namespace phaseline::kernels
