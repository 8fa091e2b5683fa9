// The two passes that a step of L-BFGS makes over its images.
#pragma once

#include <algorithm>

#include "core/kernels/dot.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// The dot products of one image with the first `count` of several.
template <class Real>
struct Products {
  static constexpr int terms = std::tuple_size_v<Sums>;
  Pixels<const Real> image;
  std::array<const Real*, terms> others;
  int count;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const std::int64_t at = image.extent.index(x, y);
    const Real own = image.data[at];
    std::array<Real, terms> values{};
    unrolled<terms>([&](int k) { values[k] = k < count ? others[k][at] : 0; });
    unrolled<terms>([&](int k) { sums[k] += own * values[k]; });
  }

  void row(int y, Sums& sums) const {
    const std::int64_t first = image.extent.index(0, y);
    for (int k = 0; k < count; ++k) sums[k] += dot(image.data + first, others[k] + first, image.extent.width);
  }
};

/// step = Σ factor · part, and point += step. The step may be the first of its parts.
template <class Real>
struct TakeStep {
  static constexpr int most_parts = 13;
  Pixels<Real> point;
  Real* step;
  std::array<const Real*, most_parts> parts;
  std::array<Real, most_parts> factors;
  int count;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const std::int64_t at = point.extent.index(x, y);
    std::array<Real, most_parts> values{};
    unrolled<most_parts>([&](int k) { values[k] = k < count ? parts[k][at] : 0; });
    const Real before = point.data[at];
    Real sum = 0;
    unrolled<most_parts>([&](int k) { sum += factors[k] * values[k]; });
    step[at] = sum;
    point.data[at] = before + sum;
  }

  void row(int y, int /*frame*/) const {
    const std::int64_t first = point.extent.index(0, y);
    const std::int64_t end = first + point.extent.width;
    for (std::int64_t at = first; at < end; ++at) step[at] = factors[0] * parts[0][at];
    for (int k = 1; k < count; ++k) {
      const Real* part = parts[k];
      const Real factor = factors[k];
      for (std::int64_t at = first; at < end; ++at) step[at] += factor * part[at];
    }
    for (std::int64_t at = first; at < end; ++at) point.data[at] += step[at];
  }
};

using LbfgsKernels = InBothPrecisions<Products, TakeStep>;
LbfgsKernels family_of(LbfgsKernels);

}  // namespace phaseline::kernels
