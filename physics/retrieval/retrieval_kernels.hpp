// Pixel kernels that finish a retrieved frame.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline::kernels {

/// An unsharp mask, in place: image += strength · (image - blurred).
template <class Real>
struct Sharpen {
  Pixels<Real> image;
  Pixels<const Real> blurred;
  Real strength;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    image(x, y, frame) += strength * (image(x, y, frame) - blurred(x, y, frame));
  }
};

/// Turns an attenuation a into the output, in place: scale · a, or exp(-a) for a transmission. With a table,
/// a is first replaced by what it would be without beam hardening.
template <class Real>
struct Linearise {
  /// The table starts at an attenuation of -1, and reaches past that of the smallest transmission.
  static constexpr int steps_per_unit = 512;
  static constexpr int table_size = 15 * steps_per_unit + 1;

  Pixels<Real> image;
  Pixels<const Real> table;
  Real scale;
  bool to_transmission;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real& pixel = image(x, y, frame);
    Real a = pixel;
    if (table.data != nullptr) {
      const Real step =
          clamp<Real>(std::floor(a * steps_per_unit), -steps_per_unit, table_size - 2 - steps_per_unit);
      const Real* entry = table.data + (static_cast<int>(step) + steps_per_unit);
      a = entry[0] + (a * steps_per_unit - step) * (entry[1] - entry[0]);
    }
    pixel = to_transmission ? std::exp(-a) : scale * a;
    tally->include(Range{static_cast<float>(pixel), static_cast<float>(pixel)});
  }
};

/// The window of a transmission, as it is or as an attenuation. Unlike a filter's contrast, it keeps the
/// digits of a dark pixel.
template <class Real>
struct TakeWindow {
  Pixels<Real> out;
  Pixels<const Real> transmission;
  Offset origin;
  bool to_attenuation;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real value = transmission(x + origin.x, y + origin.y, frame);
    if (to_attenuation) {
      const bool too_dark = value < smallest_transmission;
      if (too_dark) Tally::add(tally->clamped);
      value = 0 - std::log(too_dark ? Real{smallest_transmission} : value);
    }
    out(x, y, frame) = value;
    tally->include(Range{static_cast<float>(value), static_cast<float>(value)});
  }
};

using RetrievalKernels = InBothPrecisions<Sharpen, Linearise, TakeWindow>;
RetrievalKernels family_of(RetrievalKernels);

}  // namespace phaseline::kernels
