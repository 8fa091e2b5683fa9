// Filter kernels over summed-area tables. Entry (x, y) of a table is the sum of the pixels to the left of x
// and above y, so it is one larger than its frame each way, and any rectangle's sum takes four entries.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline::kernels {

PHASELINE_HD constexpr Extent table_extent(Extent frame) { return {frame.width + 1, frame.height + 1}; }

/// The part of a square that lies in the frame, as the places of its corners in a table.
struct ClippedSquare {
  std::int64_t top_left;
  std::int64_t bottom_left;
  int width;
  int height;

  PHASELINE_HD static ClippedSquare around(int x, int y, int radius, Extent frame) {
    const int left = std::max(x - radius, 0);
    const int top = std::max(y - radius, 0);
    const int bottom = std::min(y + radius + 1, frame.height);
    return {table_extent(frame).index(left, top), table_extent(frame).index(left, bottom),
            std::min(x + radius + 1, frame.width) - left, bottom - top};
  }

  [[nodiscard]] PHASELINE_HD double area() const { return static_cast<double>(wide(width, height)); }
  [[nodiscard]] PHASELINE_HD double sum(const double* table) const {
    return (table[bottom_left + width] - table[bottom_left]) - (table[top_left + width] - table[top_left]);
  }
};

/// The shares 1/k of adaptive smoothing are added as integers, whose sum does not depend on their order.
using Share = Tally::Count;
inline constexpr double whole_share = 0x1p55;

struct ClearTable {
  Pixels<Share> table;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const { table(x, y) = 0; }
};

/// What Backend::accumulate turns into the table of a frame, divided by any shares. Runs over the table.
template <class Real>
struct FillTable {
  Pixels<const Real> image;
  Pixels<const Share> shares;
  Pixels<double> table;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    double value = x > 0 && y > 0 ? image(x - 1, y - 1) : 0;
    if (shares.data != nullptr && value != 0)
      value *= whole_share / static_cast<double>(shares(x - 1, y - 1));
    table(x, y) = value;
  }
};

/// The mean over the clipped square around each pixel, whose radius is `radius` or else the pixel itself.
template <class Real>
struct SquareMean {
  Pixels<Real> out;
  const double* table;
  int radius = -1;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto square =
        ClippedSquare::around(x, y, radius < 0 ? static_cast<int>(out(x, y)) : radius, out.extent);
    const double sum = square.sum(table);
    // What the table's rounding leaves of an empty square must not show as a negative count.
    const bool is_empty = std::abs(sum) < 0x1p-47 * std::abs(table[square.bottom_left + square.width]);
    out(x, y) = is_empty ? 0 : static_cast<Real>(sum / square.area());
  }
};

/// Divides sums over clipped squares by their areas, in place.
template <class Real>
struct SumToMean {
  Pixels<Real> image;
  int radius;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const auto square = ClippedSquare::around(x, y, radius, image.extent);
    image(x, y, frame) /= static_cast<Real>(square.width) * static_cast<Real>(square.height);
  }
};

/// Finds the smallest square around each pixel that holds `threshold`, and marks its corners in `shares`, so
/// that accumulating those spreads 1/k over it.
template <class Real>
struct ChooseRadius {
  Pixels<Real> radii;
  const double* table;
  double threshold;
  int largest;
  /// With no negative pixel a larger square holds no less, which allows a search by halves.
  bool monotonic;
  Share* shares;

  [[nodiscard]] PHASELINE_HD int radius_at(int x, int y) const {
    const auto holds = [&](int radius) {
      return radius >= largest || ClippedSquare::around(x, y, radius, radii.extent).sum(table) >= threshold;
    };
    int too_small = 0;
    int enough = 1;
    while (!holds(enough)) {
      too_small = enough;
      enough = monotonic ? std::min(2 * enough, largest) : enough + 1;
    }
    while (enough - too_small > 1) {
      const int middle = (too_small + enough) / 2;
      (holds(middle) ? enough : too_small) = middle;
    }
    return enough;
  }

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int radius = radius_at(x, y);
    radii(x, y) = static_cast<Real>(radius);
    const auto square = ClippedSquare::around(x, y, radius, radii.extent);
    const auto share = static_cast<Share>(whole_share / square.area());
    Tally::add(shares[square.top_left], share);
    Tally::add(shares[square.top_left + square.width], 0 - share);
    Tally::add(shares[square.bottom_left], 0 - share);
    Tally::add(shares[square.bottom_left + square.width], share);
  }
};

using AreaKernels = InBothPrecisions<FillTable, SquareMean, SumToMean, ChooseRadius>::And<ClearTable>;
AreaKernels family_of(AreaKernels);

}  // namespace phaseline::kernels
