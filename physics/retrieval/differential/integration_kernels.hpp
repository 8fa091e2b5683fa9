// Pixel kernels that integrate refraction.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// What is noted of each line, as frames. The first three have one for its start and one for its end.
struct LineEnds {
  static constexpr int transmission = 0;
  /// The refraction there, less what the integration takes for a drift.
  static constexpr int refraction = 2;
  /// How much that differs a few pixels further in.
  static constexpr int scatter = 4;
  /// The refraction that would give the greatest value of the integral, if it were the same all along.
  static constexpr int peak = 6;
  static constexpr int count = 7;
};

/// A pixel's refraction is the difference of the integral between its edges. A line reaches as far as the
/// pattern does.
template <class Real>
struct IntegrateLines {
  static constexpr int end_pixels = 8;

  Pixels<Real> ends;
  Pixels<Real> integral;
  Pixels<const Real> refraction;
  Pixels<const Real> signals;
  bool along_columns;
  Real step;
  /// Where it is zero. With both, a constant refraction is taken out, which is what a drift of the optics
  /// gives.
  bool at_start;
  bool at_end;

  PHASELINE_HD void operator()(int index, int /*y*/, int /*frame*/) const {
    const PixelLine<const Real> slope(refraction, 0, along_columns, index);
    const PixelLine<const Real> visibility(signals, Signal::visibility, along_columns, index);
    const PixelLine<Real> out(integral, 0, along_columns, index);
    int first = 0;
    int last = slope.size - 1;
    while (first < last && visibility[first] == 0) ++first;
    while (first < last && visibility[last] == 0) --last;
    const int size = last + 1 - first;
    double total = 0;
    for (int i = first; i <= last && at_end; ++i) total += slope[i];
    const double drift = at_start ? total / size : 0;
    double sum = at_start ? 0 : -total;
    double peak = 0;
    for (int i = 0; i < slope.size; ++i) {
      const double rise = i >= first && i <= last ? slope[i] - drift : 0;
      out[i] = step * static_cast<Real>(sum + rise / 2);
      sum += rise;
      peak = std::max(peak, std::abs(sum));
    }
    ends(index, 0, LineEnds::peak) = static_cast<Real>(peak / size);
    note_end(index, 0, first, size, static_cast<Real>(drift));
    note_end(index, 1, last, size, static_cast<Real>(drift));
  }

  PHASELINE_HD void note_end(int index, int side, int from, int size, Real drift) const {
    const int count = clamp(size / 16, 1, +end_pixels);
    const auto mean = [&](const PixelLine<const Real>& line, int skipped) {
      Real sum = 0;
      for (int i = skipped; i < skipped + count; ++i) sum += line[side == 0 ? from + i : from - i];
      return sum / static_cast<Real>(count);
    };
    const PixelLine<const Real> slope(refraction, 0, along_columns, index);
    // A line with no pattern at all is behind slits, which tells nothing of the sample.
    const bool is_lit = size > 1;
    ends(index, 0, LineEnds::transmission + side) =
        is_lit ? mean({signals, Signal::transmission, along_columns, index}, 0) : 1;
    ends(index, 0, LineEnds::refraction + side) = is_lit ? mean(slope, 0) - drift : 0;
    ends(index, 0, LineEnds::scatter + side) = is_lit ? std::abs(mean(slope, 0) - mean(slope, count)) : 0;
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
