#pragma once

#include "core/kernels/extent.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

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

}  // namespace phaseline::kernels
