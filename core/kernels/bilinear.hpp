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

/// Resizes frames, so that their outer edges stay where they are, and multiplies them by `weight`.
template <class Real>
struct Zoom {
  const Real* in;
  Extent in_extent;
  Real* out;
  Extent out_extent;
  Real weight;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    out[out_extent.index(x, y, frame)] =
        weight * bilinear(in + in_extent.index(0, 0, frame), in_extent,
                          (x + 0.5) * in_extent.width / out_extent.width - 0.5,
                          (y + 0.5) * in_extent.height / out_extent.height - 0.5);
  }
};

}  // namespace phaseline::kernels
