// From polar spectra to a Cartesian grid, as a sparse matrix that all slices share.
//
// Cell i of the grid lies at the frequency i - (side - 1)/2, so the grid is its own mirror image about the
// origin. The matrix only has the tiles of one half; the other half takes the samples of the opposite sign.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

/// A tile has this many cells along each side. One load of a sample then serves 16 sums in registers.
inline constexpr int tile_side = 4;
/// The cells that a sample is spread over, along each axis.
inline constexpr int gridding_width = 6;

/// The "exponential of a semicircle": Barnett et al., SIAM J. Sci. Comput. 41, C479 (2019).
template <class Real>
PHASELINE_HD Real gridding_weight(Real cells, Real beta) {
  const Real z = cells * (Real{2} / gridding_width);
  return z * z < 1 ? std::exp(beta * (std::sqrt(1 - z * z) - 1)) : 0;
}

/// Half a line of samples, from the origin outwards.
struct Spoke {
  double direction;  ///< from -π/2 to 3π/2, so that no search from the upper half wraps
  double step_x;     ///< from one sample to the next, in cells
  double step_y;
  int first_sample;
};

/// What a sample adds to the cell (x, y) of a tile is along_x[x] · along_y[y] times its value.
struct alignas(16) TileWeights {
  std::array<float, tile_side> along_x;
  std::array<float, tile_side> along_y;
};

struct TileMatrix {
  int side;
  /// The entries of tile t are those from starts[t] to starts[t + 1].
  std::int64_t* starts;
  int* samples;
  TileWeights* weights;

  [[nodiscard]] PHASELINE_HD int tiles_across() const { return side / tile_side; }
  /// The first cell of a tile. Those near the origin have the most samples, and come early.
  [[nodiscard]] PHASELINE_HD Offset corner(int tile) const {
    return {tile % tiles_across() * tile_side, side / 2 + tile / tiles_across() * tile_side};
  }
};

/// Finds the samples that touch each tile. While the matrix has no entries, it leaves their number in
/// starts[tile + 1].
struct ListSamples {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 4;

  TileMatrix matrix;
  const Spoke* spokes;  ///< in the order of their directions
  int spoke_count;
  int frequencies;
  float beta;

  /// How far from a tile's middle a sample still touches it, along each axis.
  static constexpr double reach = (gridding_width + tile_side - 1) / 2.0;

  PHASELINE_HD void operator()(int column, int row, int /*frame*/) const {
    const int tile = row * matrix.tiles_across() + column;
    const Offset corner = matrix.corner(tile);
    const double x = corner.x + (tile_side - matrix.side) / 2.0;
    const double y = corner.y + (tile_side - matrix.side) / 2.0;
    const double sine = 1.4143 * reach / std::sqrt(x * x + y * y);
    const double opening = sine < 1 ? std::asin(sine) : 2 * pi;
    const double direction = std::atan2(y, x);

    std::int64_t entry = matrix.samples != nullptr ? matrix.starts[tile] : 0;
    for (int i = first_spoke_from(direction - opening); i < spoke_count; ++i) {
      const Spoke spoke = spokes[i];
      if (spoke.direction > direction + opening) break;
      double first = 0;
      double last = frequencies - 1;
      narrow(first, last, x, spoke.step_x);
      narrow(first, last, y, spoke.step_y);
      for (double k = std::ceil(first); k <= last; k += 1, ++entry) {
        if (matrix.samples == nullptr) continue;
        matrix.samples[entry] = spoke.first_sample + 2 * static_cast<int>(k);
        matrix.weights[entry] = {weights_from(k * spoke.step_x - x), weights_from(k * spoke.step_y - y)};
      }
    }
    if (matrix.samples == nullptr) matrix.starts[tile + 1] = entry;
  }

  [[nodiscard]] PHASELINE_HD int first_spoke_from(double direction) const {
    int low = 0;
    for (int high = spoke_count; low < high;) {
      const int middle = (low + high) / 2;
      if (spokes[middle].direction < direction) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /// To the k for which k · step is within reach of `middle`.
  PHASELINE_HD static void narrow(double& first, double& last, double middle, double step) {
    const double margin = step < 0 ? -reach : reach;
    const double safe_step = step == 0 ? 1e-300 : step;
    first = std::fmax(first, (middle - margin) / safe_step);
    last = std::fmin(last, (middle + margin) / safe_step);
  }

  [[nodiscard]] PHASELINE_HD std::array<float, tile_side> weights_from(double offset) const {
    std::array<float, tile_side> weights{};
    for (int i = 0; i < tile_side; ++i)
      weights[i] = gridding_weight(static_cast<float>(offset + (tile_side - 1) / 2.0 - i), beta);
    return weights;
  }
};

/// Applies the matrix, with no atomics. The threads go through the groups, the two halves and the tiles in
/// that order, so neighbours read the same entries and neighbouring points. The grid is [group][x][y].
struct GatherTiles {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 4;
  /// The width of its launch.
  static constexpr int run = 32;

  TileMatrix matrix;
  RowSpectra spectra;
  void* grid;

  PHASELINE_HD void operator()(int column, int row, int /*frame*/) const {
    const int thread = row * run + column;
    gather<NativeLanes>(thread / (2 * spectra.groups), thread / spectra.groups % 2, thread % spectra.groups);
  }

  template <class Lanes>
  PHASELINE_HD void gather(int tile, int half, int group) const {
    // A CPU has the registers for one column of a tile at a time.
    constexpr int columns = std::is_same_v<Lanes, Pair> ? tile_side : 1;
    const Offset corner = matrix.corner(tile);
    const std::int64_t end = matrix.starts[tile + 1];
    for (int left = 0; left < tile_side; left += columns) {
      std::array<Points<Lanes, tile_side>, columns> sums{};
      for (std::int64_t entry = matrix.starts[tile]; entry < end; ++entry) {
        const Complex<Lanes> value = spectra.at<Lanes>(matrix.samples[entry] ^ half, group);
        const TileWeights& weights = matrix.weights[entry];
        unrolled<columns>([&](auto x) {
          const Complex<Lanes> part = scaled(value, weights.along_x[left + x]);
          unrolled<tile_side>([&](auto y) { sums[x][y] = sums[x][y] + scaled(part, weights.along_y[y]); });
        });
      }
      const auto cell = [&](int i) { return half == 0 ? i : matrix.side - 1 - i; };
      unrolled<columns>([&](auto x) {
        auto* line = static_cast<Complex<Lanes>*>(grid) +
                     wide(group * matrix.side + cell(corner.x + left + x), matrix.side);
        unrolled<tile_side>([&](auto y) { line[cell(corner.y + y)] = sums[x][y]; });
      });
    }
  }
};

using GriddingKernels = Family<ListSamples, GatherTiles>;
GriddingKernels family_of(GriddingKernels);

}  // namespace phaseline::kernels
