// Pixel kernels around a filter in Fourier space.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/complex.hpp"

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

/// The distance of DFT bin k from zero frequency.
PHASELINE_HD constexpr int folded(int k, int length) { return 2 * k > length ? length - k : k; }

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

/// An unsharp mask, in place: image += strength · (image - blurred).
template <class Real>
struct Sharpen {
  Real* image;
  const Real* blurred;
  Extent extent;
  Real strength;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const std::int64_t at = extent.index(x, y, frame);
    image[at] += strength * (image[at] - blurred[at]);
  }
};

/// Turns an attenuation a into the output, in place: scale · a, or exp(-a) for a transmission. With a table,
/// a is first replaced by what it would be without beam hardening.
template <class Real>
struct Linearise {
  /// The table starts at an attenuation of -1, and reaches past that of the smallest transmission.
  static constexpr int steps_per_unit = 512;
  static constexpr int table_size = 15 * steps_per_unit + 1;

  Real* image;
  Extent extent;
  const Real* table;
  Real scale;
  bool to_transmission;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real& pixel = image[extent.index(x, y, frame)];
    Real a = pixel;
    if (table != nullptr) {
      const Real step =
          clamp<Real>(std::floor(a * steps_per_unit), -steps_per_unit, table_size - 2 - steps_per_unit);
      const Real* entry = table + (static_cast<int>(step) + steps_per_unit);
      a = entry[0] + (a * steps_per_unit - step) * (entry[1] - entry[0]);
    }
    pixel = to_transmission ? std::exp(-a) : scale * a;
    tally->include(Range{static_cast<float>(pixel), static_cast<float>(pixel)});
  }
};

}  // namespace phaseline::kernels
