// Kernels that measure an image.
#pragma once

#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// The sum of the pixels, which is finite only if they all are, that of their squares, and the number of
/// negative ones.
template <class Real>
struct Moments {
  enum Term { total, squares, negatives, terms };
  Pixels<const Real> image;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real value = image(x, y);
    sums[total] += value;
    sums[squares] += value * value;
    sums[negatives] += value < 0 ? 1 : 0;
  }
};

/// The size of the mixed second difference, over six, where that is below `limit`. Slopes and straight edges
/// along the axes give none, and white noise keeps its deviation. Runs over the extent less two.
template <class Real>
struct Roughness {
  enum Term { total, count, terms };
  Pixels<const Real> image;
  Real limit;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const auto along_x = [&](int row) {
      const Real* pixel = &image(x, row);
      return pixel[0] - 2 * pixel[1] + pixel[2];
    };
    const Real size = std::abs(along_x(y) - 2 * along_x(y + 1) + along_x(y + 2)) / 6;
    sums[total] += size <= limit ? size : 0;
    sums[count] += size <= limit ? 1 : 0;
  }
};

using StatisticsKernels = InBothPrecisions<Moments, Roughness>;
StatisticsKernels family_of(StatisticsKernels);

}  // namespace phaseline::kernels
