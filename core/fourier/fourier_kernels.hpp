// Kernels around the transforms, for the general form of a filter.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/complex.hpp"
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
  Pixels<Complex<Real>> sum;
  const Complex<Real>* spectrum;
  const Real* table;
  const Real* along_x = nullptr;
  const Real* along_y = nullptr;
  Real scale;
  bool add = false;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int ky = folded(y, sum.extent.height);
    const Real gain = table != nullptr ? scale * table[wide(x, sum.extent.height / 2 + 1) + ky]
                                       : scale / (1 + along_x[x] + along_y[ky]);
    const Complex<Real> filtered = scaled(spectrum[sum.extent.index(x, y)], gain);
    sum(x, y) = add ? sum(x, y) + filtered : filtered;
  }
};

/// Crops filtered contrast to the window that starts at `origin`, and converts it.
template <class Real>
struct Finish {
  Pixels<Real> out;
  Pixels<const Real> contrast;
  Offset origin;
  Conversion conversion;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    unsigned clamped = 0;
    const Real value = Conversion::apply(conversion.kind, static_cast<Real>(conversion.scale),
                                         contrast(x + origin.x, y + origin.y, frame), clamped);
    out(x, y, frame) = value;
    if (clamped > 0) Tally::add(tally->clamped);
    tally->include(Range{static_cast<float>(value), static_cast<float>(value)});
  }
};

using FourierKernels = InBothPrecisions<Correct, ApplyResponse, Finish>;
FourierKernels family_of(FourierKernels);

}  // namespace phaseline::kernels
