// An image beyond its border, and between its pixels.
#pragma once

#include "core/kernels/extent.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline {

/// How an image goes on beyond its border.
enum class Border {
  edge,       ///< a a | a b c
  reflect,    ///< c b | a b c
  symmetric,  ///< b a | a b c
  periodic,   ///< b c | a b c
  constant,   ///< v v | a b c
};

namespace kernels {

PHASELINE_HD constexpr int modulo(int value, int period) {
  const int rest = value % period;
  return rest < 0 ? rest + period : rest;
}

/// The distance of DFT bin k from zero frequency.
PHASELINE_HD constexpr int folded(int k, int length) { return 2 * k > length ? length - k : k; }

/// The pixel of a line of `size` that gives position `i`, however far out, its value; -1 for the constant.
PHASELINE_HD constexpr int source_index(Border border, int i, int size) {
  if (i >= 0 && i < size) return i;
  switch (border) {
    case Border::edge: return i < 0 ? 0 : size - 1;
    case Border::reflect: {
      const int folded = size == 1 ? 0 : modulo(i, 2 * size - 2);
      return folded < size ? folded : 2 * size - 2 - folded;
    }
    case Border::symmetric: {
      const int folded = modulo(i, 2 * size);
      return folded < size ? folded : 2 * size - 1 - folded;
    }
    case Border::periodic: return modulo(i, size);
    default: return -1;
  }
}

/// The image between its pixels, whose centres are at whole numbers; beyond the outer ones it is level.
template <class Real>
PHASELINE_HD Real bilinear(const Real* image, Extent extent, double x, double y) {
  x = clamp<double>(x, 0, extent.width - 1);
  y = clamp<double>(y, 0, extent.height - 1);
  const auto left = static_cast<int>(x);
  const auto top = static_cast<int>(y);
  const auto right_share = static_cast<Real>(x - left);
  const auto lower_share = static_cast<Real>(y - top);
  // A neighbour with no share is not read: it may lie outside, or be NaN.
  const auto along = [&](int row) {
    const Real* pixel = image + extent.index(left, row);
    return right_share > 0 ? pixel[0] + right_share * (pixel[1] - pixel[0]) : pixel[0];
  };
  const Real upper = along(top);
  return lower_share > 0 ? upper + lower_share * (along(top + 1) - upper) : upper;
}

}  // namespace kernels
}  // namespace phaseline
