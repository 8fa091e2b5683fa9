// Pixel kernels that integrate refraction.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// A pixel's refraction is the difference of the integral between its edges.
template <class Real>
struct IntegrateLines {
  static constexpr int end_pixels = 8;

  /// For each line: the mean transmission at its start, and in the next frame at its end.
  Pixels<Real> ends;
  Pixels<Real> integral;
  Pixels<const Real> refraction;
  Pixels<const Real> transmission;
  bool along_columns;
  Real step;
  /// Where it is zero. With both, a constant refraction is taken out, which is what a drift of the optics
  /// gives.
  bool at_start;
  bool at_end;

  PHASELINE_HD void operator()(int index, int /*y*/, int /*frame*/) const {
    const PixelLine<const Real> slope(refraction, 0, along_columns, index);
    const PixelLine<const Real> light(transmission, 0, along_columns, index);
    const PixelLine<Real> out(integral, 0, along_columns, index);
    double total = 0;
    for (int i = 0; i < slope.size && at_end; ++i) total += slope[i];
    const double drift = at_start ? total / slope.size : 0;
    double sum = at_start ? 0 : -total;
    for (int i = 0; i < slope.size; ++i) {
      out[i] = step * static_cast<Real>(sum + (slope[i] - drift) / 2);
      sum += slope[i] - drift;
    }
    const int count = clamp(slope.size / 16, 1, +end_pixels);
    ends(index, 0, 0) = ends(index, 0, 1) = 0;
    for (int i = 0; i < count; ++i) {
      ends(index, 0, 0) += light[i] / static_cast<Real>(count);
      ends(index, 0, 1) += light[light.size - 1 - i] / static_cast<Real>(count);
    }
  }
};

/// The right side of the least-squares integral, with the refraction taken between pixels and none through
/// the border.
template <class Real>
struct Divergence {
  Pixels<Real> out;
  Pixels<const Real> refraction;
  /// The height of a pixel over its width.
  Real aspect;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto between = [&](int dx, int dy, int axis) -> Real {
      return out.extent.contains(x + dx, y + dy)
                 ? (refraction(x, y, axis) + refraction(x + dx, y + dy, axis)) / 2
                 : 0;
    };
    out(x, y) = between(1, 0, 0) - between(-1, 0, 0) + (between(0, 1, 1) - between(0, -1, 1)) / aspect;
  }
};

/// The place of a pixel of the border, which is walked from the first pixel on, along the top.
PHASELINE_HD Offset on_border(int i, Extent frame) {
  const auto [width, height] = frame;
  if (i < width) return {i, 0};
  if (i < width + height) return {width - 1, i - width};
  if (i < 2 * width + height) return {2 * width + height - 1 - i, height - 1};
  return {0, 2 * (width + height) - 1 - i};
}

/// Of the integral, and in the next frame of the transmission.
template <class Real>
struct TakeBorder {
  Pixels<Real> border;
  Pixels<const Real> integral;
  Pixels<const Real> transmission;

  PHASELINE_HD void operator()(int i, int /*y*/, int frame) const {
    const Offset at = on_border(i, integral.extent);
    border(i, 0, frame) = (frame == 0 ? integral : transmission)(at.x, at.y);
  }
};

template <class Real>
struct SubtractPlane {
  Pixels<Real> image;
  Real level;
  Real along_x;
  Real along_y;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    image(x, y) -= level + along_x * static_cast<Real>(x) + along_y * static_cast<Real>(y);
  }
};

using IntegrationKernels = InBothPrecisions<IntegrateLines, Divergence, TakeBorder, SubtractPlane>;
IntegrationKernels family_of(IntegrationKernels);

}  // namespace phaseline::kernels
