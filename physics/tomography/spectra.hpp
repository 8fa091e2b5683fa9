// What the kernels of a reconstruction hand to each other.
#pragma once

#include "core/fourier/line_kernel.hpp"

namespace phaseline::kernels {

/// Real images, with gaps between them that keep the same pixel of each in different sets of a CPU's cache.
template <class T>
struct Planes {
  static constexpr int gap = 16;

  T* data;
  std::int64_t row_pitch;
  std::int64_t plane_pitch;

  PHASELINE_HD T& operator()(int x, int y, int plane) const {
    return data[plane * plane_pitch + y * row_pitch + x];
  }
};

/// The filtered spectra of projections, as [angle][|k|][k < 0][group]. A group is the rows of one point.
/// Frequency zero is there twice, with half its value.
struct RowSpectra {
  void* points;
  int frequencies;
  int groups;

  /// Changing the sign of its frequency changes the last bit of this number.
  [[nodiscard]] PHASELINE_HD int sample(int angle, int frequency, bool is_negative) const {
    return 2 * (angle * frequencies + frequency) + (is_negative ? 1 : 0);
  }
  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes>& at(int sample, int group) const {
    return static_cast<Complex<Lanes>*>(points)[wide(sample, groups) + group];
  }
};

}  // namespace phaseline::kernels
