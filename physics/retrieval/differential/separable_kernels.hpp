// A short filter along both axes in one pass over memory.
#pragma once

#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// It is launched for strips of rows, and mirrors the frame about its edges. A thread sums each row of its
/// strip along x, and keeps the sums along y in registers.
template <class Real, int Reach>
struct FilterStrips {
  static constexpr int strip = 16;
  static constexpr int count = 2 * Reach + 1;
  static constexpr int blocks_per_processor = 6;
  static constexpr int rows_per_thread = 1;

  Pixels<Real> out;
  Pixels<const Real> in;
  std::array<Real, count> taps;

  PHASELINE_HD void operator()(int x, int index, int frame) const {
    std::array<int, count> columns{};
    unrolled<count>([&](int k) { columns[k] = mirrored(x + k - Reach, in.extent.width); });
    std::array<Real, strip> sums{};
    unrolled<strip + 2 * Reach>([&](int row) {
      const Real* line = &in(0, mirrored(index * strip + row - Reach, in.extent.height), frame);
      Real along = 0;
      unrolled<count>([&](int k) { along += taps[k] * line[columns[k]]; });
      unrolled<count>([&](int k) {
        if (row - k >= 0 && row - k < strip) sums[row - k] += taps[k] * along;
      });
    });
    unrolled<strip>([&](int row) {
      if (index * strip + row < in.extent.height) out(x, index * strip + row, frame) = sums[row];
    });
  }

  /// Once, so the frame must be at least a strip and the reach.
  PHASELINE_HD static int mirrored(int i, int size) {
    return i < 0 ? -1 - i : (i < size ? i : 2 * size - 1 - i);
  }

  static constexpr bool gpu_only = true;
};

/// For the band limit and the usual window of speckle.
using SeparableKernels = Family<FilterStrips<float, 3>, FilterStrips<float, 5>>;
SeparableKernels family_of(SeparableKernels);

}  // namespace phaseline::kernels
