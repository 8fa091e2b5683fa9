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
  /// Where each pixel lies among the table's rows; empty if it has one.
  Pixels<const Real> rows;
  Real scale;
  bool to_transmission;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real& pixel = image(x, y, frame);
    Real a = pixel;
    if (table.data != nullptr) {
      const Real step =
          clamp<Real>(std::floor(a * steps_per_unit), -steps_per_unit, table_size - 2 - steps_per_unit);
      const auto along_row = [&](int row) {
        const Real* entry = &table(static_cast<int>(step) + steps_per_unit, row);
        return entry[0] + (pixel * steps_per_unit - step) * (entry[1] - entry[0]);
      };
      if (rows.data == nullptr) {
        a = along_row(0);
      } else {
        const int row = clamp(static_cast<int>(rows(x, y)), 0, table.extent.height - 2);
        a = along_row(row) + (rows(x, y) - row) * (along_row(row + 1) - along_row(row));
      }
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

/// What a value may be, given a support that is zero outside, or empty.
template <class Real>
PHASELINE_HD Real constrained(Real value, bool non_negative, Pixels<const Real> support, int x, int y) {
  return (non_negative && value < 0) || (support.data != nullptr && support(x, y) == 0) ? 0 : value;
}

template <class Real>
struct Constrain {
  Pixels<Real> image;
  bool non_negative;
  Pixels<const Real> support;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    image(x, y, frame) = constrained(image(x, y, frame), non_negative, support, x, y);
  }
};

/// A step of Douglas and Rachford's splitting between the constraints, with their projection P, and a
/// quadratic whose minimum is `free`. The state t moves by free + granted - P(t), unless `granted` is empty,
/// and the next change that is wanted of `free` is 2P(t) - t - free.
template <class Real>
struct Reflect {
  /// Any value below 2 converges.
  static constexpr Real relaxation = 1.6;
  Pixels<Real> wanted;
  Pixels<Real> state;
  Pixels<const Real> free;
  Pixels<const Real> granted;
  bool non_negative;
  Pixels<const Real> support;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto projected = [&](Real value) { return constrained(value, non_negative, support, x, y); };
    Real& t = state(x, y);
    if (granted.data != nullptr) t += relaxation * (free(x, y) + granted(x, y) - projected(t));
    wanted(x, y) = 2 * projected(t) - t - free(x, y);
  }
};

/// One above a level, and zero elsewhere.
template <class Real>
struct Threshold {
  Pixels<Real> image;
  Real level;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    image(x, y) = image(x, y) > level ? 1 : 0;
  }
};

/// The mean of each block of an image, from 16 x 16 pixels spread over it.
template <class Real>
struct SampleBlocks {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 8;
  Pixels<Real> means;
  Pixels<const Real> image;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    constexpr int side = 16;
    const auto sample = [](int block, int i, int size, int blocks) {
      return (2 * (side * block + i) + 1) * size / (2 * side * blocks);
    };
    Real sum = 0;
    for (int j = 0; j < side; ++j) {
      const Real* row = &image(0, sample(y, j, image.extent.height, means.extent.height), frame);
      unrolled<side>([&](int i) { sum += row[sample(x, i, image.extent.width, means.extent.width)]; });
    }
    means(x, y, frame) = sum / (side * side);
  }
};

/// A transmission with `strength` times its contrast.
template <class Real>
struct Weaken {
  Pixels<Real> out;
  Pixels<const Real> in;
  Real strength;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    out(x, y, frame) = 1 + strength * (in(x, y, frame) - 1);
  }
};

using RetrievalKernels =
    InBothPrecisions<Sharpen, Linearise, TakeWindow, Constrain, Reflect, Threshold, SampleBlocks, Weaken>;
RetrievalKernels family_of(RetrievalKernels);

}  // namespace phaseline::kernels
