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

/// A thread loads this many entries before it uses any, to hide the time that memory takes.
inline constexpr int bundle = 4;

struct alignas(16) SampleBundle {
  std::array<int, bundle> samples;
};

/// Some bundles of one tile.
struct Piece {
  std::int64_t first;
  int count;
  int tile;
};

struct TileMatrix {
  int side;
  SampleBundle* bundles;
  TileWeights* weights;

  [[nodiscard]] PHASELINE_HD int tiles_across() const { return side / tile_side; }
  /// The first cell of a tile. Those near the origin have the most samples, and come early.
  [[nodiscard]] PHASELINE_HD Offset corner(int tile) const {
    return {tile % tiles_across() * tile_side, side / 2 + tile / tiles_across() * tile_side};
  }
};

/// Finds the samples that touch each tile. While the matrix has no entries, it only counts their bundles.
struct ListSamples {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 4;

  TileMatrix matrix;
  Piece* tiles;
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

    std::int64_t entry = tiles[tile].first * bundle;
    const auto add = [&](int sample, const auto& weights) {
      if (matrix.bundles != nullptr) {
        matrix.bundles[entry / bundle].samples[entry % bundle] = sample;
        matrix.weights[entry] = weights();
      }
      ++entry;
    };
    for (int i = first_spoke_from(direction - opening); i < spoke_count; ++i) {
      const Spoke spoke = spokes[i];
      if (spoke.direction > direction + opening) break;
      double first = 0;
      double last = frequencies - 1;
      narrow(first, last, x, spoke.step_x);
      narrow(first, last, y, spoke.step_y);
      for (double k = std::ceil(first); k <= last; k += 1) {
        add(spoke.first_sample + 2 * static_cast<int>(k), [&] {
          return TileWeights{weights_from(k * spoke.step_x - x), weights_from(k * spoke.step_y - y)};
        });
      }
    }
    while (entry % bundle != 0) add(0, [] { return TileWeights{}; });
    tiles[tile].count = static_cast<int>(entry / bundle - tiles[tile].first);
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

/// The grid of a batch, as [group][x][y], and the sums of its extra pieces.
struct TileGrid {
  TileMatrix matrix;
  /// First the extra pieces, and then one for each tile. A tile near the origin has a sample from every
  /// angle, which would keep one thread long after all others have finished.
  const Piece* pieces;
  int extra_pieces;
  int groups;
  void* cells;
  void* extra_cells;

  /// The width of a launch with a thread for each Share.
  static constexpr int run = 32;

  struct Share {
    int piece;
    int half;
    int group;
  };

  /// Neighbours read the same entries, and neighbouring points.
  [[nodiscard]] PHASELINE_HD Share share_of(int column, int row) const {
    const int thread = row * run + column;
    return {thread / (2 * groups), thread / groups % 2, thread % groups};
  }

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes>& cell(Share share, Offset corner, int x, int y) const {
    const auto place = [&](int i) { return share.half == 0 ? i : matrix.side - 1 - i; };
    const std::int64_t line = wide(share.group * matrix.side + place(corner.x + x), matrix.side);
    return static_cast<Complex<Lanes>*>(cells)[line + place(corner.y + y)];
  }

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes>& extra_cell(Share share, int x, int y) const {
    const std::int64_t tile = wide(2 * share.piece + share.half, groups) + share.group;
    return static_cast<Complex<Lanes>*>(extra_cells)[(tile * tile_side + x) * tile_side + y];
  }
};

/// Applies the matrix, with no atomics.
struct GatherTiles {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 4;

  TileGrid grid;
  RowSpectra spectra;

  PHASELINE_HD void operator()(int column, int row, int /*frame*/) const {
    gather<NativeLanes>(grid.share_of(column, row));
  }

  template <class Lanes>
  PHASELINE_HD void gather(TileGrid::Share share) const {
    // A CPU has the registers for one column of a tile at a time.
    constexpr int columns = std::is_same_v<Lanes, Pair> ? tile_side : 1;
    const Piece piece = grid.pieces[share.piece];
    const Offset corner = grid.matrix.corner(piece.tile);
    const SampleBundle* bundles = grid.matrix.bundles + piece.first;
    for (int left = 0; left < tile_side; left += columns) {
      std::array<Points<Lanes, tile_side>, columns> sums{};
      SampleBundle next = piece.count > 0 ? bundles[0] : SampleBundle{};
      for (int i = 0; i < piece.count; ++i) {
        Points<Lanes, bundle> values;
        unrolled<bundle>(
            [&](auto k) { values[k] = spectra.at<Lanes>(next.samples[k] ^ share.half, share.group); });
        if (i + 1 < piece.count) next = bundles[i + 1];
        unrolled<bundle>([&](auto k) {
          const TileWeights& weights = grid.matrix.weights[(piece.first + i) * bundle + k];
          unrolled<columns>([&](auto x) {
            const Complex<Lanes> part = scaled(values[k], weights.along_x[left + x]);
            unrolled<tile_side>([&](auto y) { sums[x][y] = sums[x][y] + scaled(part, weights.along_y[y]); });
          });
        });
      }
      unrolled<columns * tile_side>([&](auto i) {
        const int x = left + i / tile_side;
        const int y = i % tile_side;
        (share.piece < grid.extra_pieces ? grid.extra_cell<Lanes>(share, x, y)
                                         : grid.cell<Lanes>(share, corner, x, y)) =
            sums[i / tile_side][i % tile_side];
      });
    }
  }
};

/// The first extra piece of each tile adds them all, in their order. A frame is a cell of the tile.
struct AddExtraPieces {
  TileGrid grid;

  PHASELINE_HD void operator()(int column, int row, int cell) const {
    TileGrid::Share share = grid.share_of(column, row);
    const int tile = grid.pieces[share.piece].tile;
    if (grid.pieces[share.piece].count == 0 || (share.piece > 0 && grid.pieces[share.piece - 1].tile == tile))
      return;
    const int x = cell / tile_side;
    const int y = cell % tile_side;
    Complex<NativeLanes>& sum = grid.cell<NativeLanes>(share, grid.matrix.corner(tile), x, y);
    for (; share.piece < grid.extra_pieces && grid.pieces[share.piece].tile == tile; ++share.piece)
      sum = sum + grid.extra_cell<NativeLanes>(share, x, y);
  }
};

using GriddingKernels = Family<ListSamples, GatherTiles, AddExtraPieces>;
GriddingKernels family_of(GriddingKernels);

}  // namespace phaseline::kernels
