// Pixel kernels that bring projections into a reconstruction, and slices out of it.
#pragma once

#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

/// Takes rows of a frame into one plane, with the detector's flips and its turn about the beam undone.
template <class Real>
struct TakeRows {
  Pixels<const Real> frame;
  Planes<float> out;
  bool is_mirrored = false;
  /// Row y comes from the frame's row first_row + y · row_step.
  int first_row = 0;
  int row_step = 1;

  /// The frame is turned about this point of it.
  float turn_sine = 0;
  float turn_row = 0;
  float row_pitch = 1;

  /// Feldkamp's weight is the cosine between a ray and the central one, which meets this point of `out`.
  float divergence = 0;
  float beam_x = 0;
  float beam_y = 0;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int inside = x < frame.extent.width ? x : frame.extent.width - 1;
    const int column = is_mirrored ? frame.extent.width - 1 - inside : inside;
    const int row = first_row + y * row_step;
    float value = turn_sine == 0 ? static_cast<float>(frame(column, row)) : turned(column, row);
    if (divergence != 0) {
      const float u = (static_cast<float>(x) - beam_x) * divergence;
      const float v = (static_cast<float>(y) - beam_y) * row_pitch * divergence;
      value /= std::sqrt(1 + u * u + v * v);
    }
    out(x, y, 0) = value;
  }

  [[nodiscard]] PHASELINE_HD float turned(int column, int row) const {
    const float middle = 0.5F * static_cast<float>(frame.extent.width - 1);
    const float across = static_cast<float>(column) - middle;
    const float down = static_cast<float>(row) - turn_row;
    const float cosine = std::sqrt(1 - turn_sine * turn_sine);
    const float x = middle + across * cosine + down * row_pitch * turn_sine;
    const float y = turn_row + down * cosine - across / row_pitch * turn_sine;
    const int left = static_cast<int>(std::floor(x));
    const int top = static_cast<int>(std::floor(y));
    float sum = 0;
    for (int j = top - 1; j <= top + 2; ++j) {
      for (int i = left - 1; i <= left + 2; ++i) {
        const Real pixel = frame(clamp(i, 0, frame.extent.width - 1), clamp(j, 0, frame.extent.height - 1));
        sum +=
            static_cast<float>(pixel) * cubic(x - static_cast<float>(i)) * cubic(y - static_cast<float>(j));
      }
    }
    return sum;
  }

  /// Keys's kernel, IEEE Trans. Acoust. 29, 1153 (1981).
  PHASELINE_HD static float cubic(float offset) {
    const float d = std::abs(offset);
    return d < 1 ? (1.5F * d - 2.5F) * d * d + 1 : ((2.5F - 0.5F * d) * d - 4) * d + 2;
  }
};

/// The means of a frame's rows, in bands of nearly equal height.
template <class Real>
struct AverageBands {
  Pixels<const Real> frame;
  Planes<float> out;
  int bands;
  bool is_mirrored;

  PHASELINE_HD void operator()(int x, int band, int /*frame*/) const {
    const int inside = x < frame.extent.width ? x : frame.extent.width - 1;
    const int column = is_mirrored ? frame.extent.width - 1 - inside : inside;
    const int top = band * frame.extent.height / bands;
    const int bottom = (band + 1) * frame.extent.height / bands;
    Real sum = 0;
    for (int y = top; y < bottom; ++y) sum += frame(column, y);
    out(x, band, 0) = static_cast<float>(sum / static_cast<Real>(bottom - top));
  }
};

/// A projection's mean over a few rows: in its first column, in its last, and in some between.
struct Levels {
  float left;
  float right;
  float between;
};

struct MeasureLevels {
  Planes<const float> projections;
  Extent extent;
  Levels* out;

  PHASELINE_HD void operator()(int plane, int /*y*/, int /*frame*/) const {
    constexpr int columns = 8;
    const int rows = extent.height < 16 ? extent.height : 16;
    const float share = 1 / static_cast<float>(rows);
    Levels levels{};
    for (int k = 0; k < rows; ++k) {
      const int row = (2 * k + 1) * extent.height / (2 * rows);
      levels.left += share * projections(0, row, plane);
      levels.right += share * projections(extent.width - 1, row, plane);
      for (int i = 0; i < columns; ++i)
        levels.between +=
            share / columns * projections((2 * i + 1) * extent.width / (2 * columns), row, plane);
    }
    out[plane] = levels;
  }
};

/// Scales slices to their quantity, and clears what lies outside the field of view. A whole-numbered Pixel
/// counts `levels` for each unit above `low`. The tally's range is infinite if a value is no number.
template <class Pixel>
struct FinishSlices {
  Planes<const float> slices;
  Pixels<Pixel> out;
  float radius;
  float scale;
  float low;
  float levels;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int slice) const { finish(x, y, 0, 0, 1, slice); }
  void row(int y, int slice) const { finish(0, y, 1, 0, out.extent.width, slice); }
  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int slice) const {
    finish(x, top, 0, stride, clamp(divide_up(out.extent.height - top, stride), 0, Rows), slice);
  }

  PHASELINE_HD void finish(int x, int y, int step_x, int step_y, int count, int slice) const {
    const float middle = 0.5F * static_cast<float>(out.extent.width - 1);
    Range range;
    float finite = 0;
    unsigned clipped = 0;
    for (int i = 0; i < count; ++i, x += step_x, y += step_y) {
      const float across = static_cast<float>(x) - middle;
      const float down = static_cast<float>(y) - middle;
      const bool is_seen = across * across + down * down <= radius * radius;
      const float value = is_seen ? scale * slices(x, y, slice) : 0;
      range.include(value);
      finite += 0 * value;
      if constexpr (std::is_integral_v<Pixel>) {
        const float level = std::floor((value - low) * levels + 0.5F);
        const float kept = level > 0 ? clamp<float>(level, 0, std::numeric_limits<Pixel>::max()) : 0;
        clipped += is_seen && kept != level ? 1 : 0;
        out(x, y, slice) = static_cast<Pixel>(kept);
      } else {
        out(x, y, slice) = value;
      }
    }
    if (finite != 0) range.high = std::numeric_limits<float>::infinity();
    tally->include(range);
    if (clipped > 0) Tally::add(tally->saturated, clipped);
  }
};

using SliceKernels =
    InBothPrecisions<TakeRows, AverageBands>::And<MeasureLevels, FinishSlices<float>,
                                                  FinishSlices<std::uint16_t>, FinishSlices<std::uint8_t>>;
SliceKernels family_of(SliceKernels);

}  // namespace phaseline::kernels
