// Diffraction and its adjoint in four passes:
//
//   rows: u, Hx    columns: Hy, |wave|²    columns: weights, Hy†    rows: Hx†, gradient
//
// The waves stay in place between them, and only the window's columns are ever stored.
#pragma once

#include "gpu/formation_passes.hpp"

namespace phaseline::gpu {

/// The spectrum of a block's two lines, which each thread keeps for its groups of the inner stage.
template <int R, int Q, class Team>
using KeptSpectrum = std::array<kernels::Points<Pair, Q>, kernels::divide_up(R* Q, Team::threads)>;

/// Ends a transform that the outer stage has begun, and hands take(points, group, round) the result.
template <int R, int Q, class Team, class Take>
PHASELINE_HD void finish_forward(const Team& team, Point* line, kernels::Twiddles twiddles,
                                 const Take& take) {
  team.sync();
  team.template each<R * Q>(
      [&](int group, int) { kernels::middle_stage<kernels::Direction::forward, Q>(group, line, twiddles); });
  team.sync_warp();
  team.template each<R * Q>([&](int group, int round) {
    kernels::Points<Pair, Q> v = kernels::gather<Q, 1>(line + kernels::wide(group, Q + 1));
    kernels::dft(v);
    take(v, group, round);
  });
}

/// Inverts the points that give(group, round) returns, up to the outer stage.
template <int R, int Q, class Team, class Give>
PHASELINE_HD void begin_inverse(const Team& team, Point* line, kernels::Twiddles twiddles, const Give& give) {
  team.template each<R * Q>([&](int group, int round) {
    kernels::Points<Pair, Q> v = give(group, round);
    kernels::inverse_dft(v);
    kernels::scatter<1>(v, line + kernels::wide(group, Q + 1));
  });
  team.sync_warp();
  team.template each<R * Q>(
      [&](int group, int) { kernels::middle_stage<kernels::Direction::inverse, Q>(group, line, twiddles); });
  team.sync();
}

/// What the two passes along rows share. The planes of one energy have one screen, and so one transform of
/// it.
struct ScreenWaves {
  Maps maps;
  Waves waves;
  int planes;
  int energies;
  const Value* factors;
  kernels::Twiddles twiddles;

  template <int R, int Q>
  [[nodiscard]] PHASELINE_HD RowPair<R, Q> in_plane(RowPair<R, Q> rows, int plane) const {
    rows.energy += plane * energies;
    return rows;
  }

  template <int R, int Q>
  [[nodiscard]] PHASELINE_HD Value factor(RowPair<R, Q> rows, int group, int k) const {
    constexpr kernels::LineLayout layout{R, Q};
    return read_only(factors + kernels::wide(rows.energy, layout.length()) + layout.factor_index(group, k));
  }
};

/// Its blocks are those of PropagateRows, and each goes through all the planes.
struct SpreadRows {
  ScreenWaves in;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const RowPair<R, Q> rows(block);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = transmission(in.maps, in.waves.grid, rows, j);
      Outer::forward(j, v, line, in.twiddles);
    });
    KeptSpectrum<R, Q, Team> spectrum{};
    finish_forward<R, Q>(team, line, in.twiddles,
                         [&](const auto& v, int, int round) { spectrum[round] = v; });
    for (int plane = 0; plane < in.planes; ++plane) {
      const RowPair<R, Q> own = in.in_plane(rows, plane);
      begin_inverse<R, Q>(team, line, in.twiddles, [&](int group, int round) {
        kernels::Points<Pair, Q> v;
        kernels::unrolled<Q>([&](int k) { v[k] = spectrum[round][k] * in.factor(own, group, k); });
        return v;
      });
      team.template each<Q * Q>(
          [&](int j, int) { own.store(Outer::inverse(j, line, in.twiddles), in.waves, j); });
      team.sync();
    }
  }
};

/// A column of a transposed image of the window.
template <class T>
struct WindowColumn {
  T* first;
  /// Zero if the column lies outside the window.
  int rows;
  int top;

  PHASELINE_HD WindowColumn(T* images, Region window, int x, int plane)
      : first(images + window.extent.transposed().index(0, x - window.origin.x, plane)),
        rows(x >= window.origin.x && x < window.origin.x + window.extent.width ? window.extent.height : 0),
        top(window.origin.y) {}

  [[nodiscard]] PHASELINE_HD bool holds(int y) const { return y >= top && y < top + rows; }
  PHASELINE_HD T& operator[](int y) const { return first[y - top]; }
};

/// What the two passes along columns share. Block (x, y) takes the window's column pair x in plane y, and
/// thread j its rows j, j + Q², ... of which only those in the window are stored.
struct PlaneWaves {
  Waves waves;
  Region window;
  int energies;
  int energy;
  float weight;
  const Value* factors;
  kernels::Twiddles twiddles;

  [[nodiscard]] PHASELINE_HD int left(BlockIndex block) const { return waves.begin + 2 * block.x; }
  [[nodiscard]] PHASELINE_HD int wave(BlockIndex block) const { return block.y * energies + energy; }
  [[nodiscard]] PHASELINE_HD bool is_stored(int y) const {
    return y >= window.origin.y && y < window.origin.y + window.extent.height;
  }
};

struct DetectColumns {
  PlaneWaves in;
  float* intensity;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const int x = in.left(block);
    const int wave = in.wave(block);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = ColumnPair<R, Q>({x / 2, wave}).load(in.waves, j);
      Outer::forward(j, v, line, in.twiddles);
    });
    propagate_blocks<R, Q>(team, line, in.twiddles, in.factors, wave);
    const WindowColumn<float> a(intensity, in.window, x, block.y);
    const WindowColumn<float> b(intensity, in.window, x + 1, block.y);
    team.template each<Q * Q>([&](int j, int) {
      const kernels::Points<Pair, R> v = Outer::inverse(j, line, in.twiddles);
      Value* first = in.waves.at(x, j, wave);
      kernels::unrolled<R>([&](int i) {
        const int y = j + i * Q * Q;
        if (!in.is_stored(y)) return;
        Value* row = first + kernels::wide(i, Waves::strip * Q * Q);
        row[0] = {v[i].re.a, v[i].im.a};
        row[2] = {v[i].re.b, v[i].im.b};
        const Pair own = norm(v[i]) * in.weight;
        if (a.holds(y)) a[y] = in.energy > 0 ? a[y] + own.a : own.a;
        if (b.holds(y)) b[y] = in.energy > 0 ? b[y] + own.b : own.b;
      });
    });
  }
};

struct ReturnColumns {
  PlaneWaves in;
  const float* weights;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const int x = in.left(block);
    const int wave = in.wave(block);
    const WindowColumn<const float> a(weights, in.window, x, block.y);
    const WindowColumn<const float> b(weights, in.window, x + 1, block.y);
    team.template each<Q * Q>([&](int j, int) {
      const Value* first = in.waves.at(x, j, wave);
      kernels::Points<Pair, R> v;
      kernels::unrolled<R>([&](int i) {
        const int y = j + i * Q * Q;
        const Value* row = first + kernels::wide(i, Waves::strip * Q * Q);
        const Pair factor{a.holds(y) ? read_only(&a[y]) : 0, b.holds(y) ? read_only(&b[y]) : 0};
        v[i] = scaled(in.is_stored(y) ? side_by_side(row[0], row[2]) : Point{}, factor * in.weight);
      });
      Outer::forward(j, v, line, in.twiddles);
    });
    propagate_blocks<R, Q>(team, line, in.twiddles, in.factors, wave);
    team.template each<Q * Q>([&](int j, int) {
      ColumnPair<R, Q>({x / 2, wave}).store(Outer::inverse(j, line, in.twiddles), in.waves, j);
    });
  }
};

/// The two passes above in one, for a single energy, whose weights are its own residual.
struct CompareColumns {
  PlaneWaves in;
  const Value* returning;
  const float* measured;
  float* residual;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const int x = in.left(block);
    const ColumnPair<R, Q> columns({x / 2, block.y});
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = columns.load(in.waves, j);
      Outer::forward(j, v, line, in.twiddles);
    });
    propagate_blocks<R, Q>(team, line, in.twiddles, in.factors, block.y);
    const auto compare = [&](int column, int y, float intensity) {
      const WindowColumn<const float> given(measured, in.window, column, block.y);
      return given.holds(y) ? intensity - read_only(&given[y]) : 0;
    };
    const WindowColumn<float> a(residual, in.window, x, block.y);
    const WindowColumn<float> b(residual, in.window, x + 1, block.y);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = Outer::inverse(j, line, in.twiddles);
      kernels::unrolled<R>([&](int i) {
        const int y = j + i * Q * Q;
        const Pair intensity = norm(v[i]) * in.weight;
        const Pair excess{compare(x, y, intensity.a), compare(x + 1, y, intensity.b)};
        if (a.holds(y)) a[y] = excess.a;
        if (b.holds(y)) b[y] = excess.b;
        v[i] = scaled(v[i], excess * in.weight);
      });
      Outer::forward(j, v, line, in.twiddles);
    });
    propagate_blocks<R, Q>(team, line, in.twiddles, returning, block.y);
    team.template each<Q * Q>(
        [&](int j, int) { columns.store(Outer::inverse(j, line, in.twiddles), in.waves, j); });
  }
};

/// Block x takes row pair x through all the waves. Thread j adds to its own points j, j + Q², ... of the
/// gradient, which stay in the cache meanwhile.
struct GatherRows {
  ScreenWaves in;
  float* gradient;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    RowPair<R, Q> rows({block.x % band, block.x / band});
    for (; rows.energy < in.energies; ++rows.energy) {
      KeptSpectrum<R, Q, Team> sum{};
      for (int plane = 0; plane < in.planes; ++plane) {
        const RowPair<R, Q> own = in.in_plane(rows, plane);
        team.template each<Q * Q>([&](int j, int) {
          kernels::Points<Pair, R> v = own.template load<false>(in.waves, j);
          Outer::forward(j, v, line, in.twiddles);
        });
        finish_forward<R, Q>(team, line, in.twiddles, [&](const auto& v, int group, int round) {
          kernels::unrolled<Q>(
              [&](int k) { sum[round][k] = sum[round][k] + v[k] * in.factor(own, group, k); });
        });
        team.sync();
      }
      begin_inverse<R, Q>(team, line, in.twiddles, [&](int, int round) { return sum[round]; });
      // No barrier before the next energy: a thread fills the very slots that it has just emptied.
      team.template each<Q * Q>([&](int j, int) {
        Point* own = line + kernels::LineLayout{R, Q}.slot(j);
        kernels::scatter<Outer::stride>(Outer::inverse(j, line, in.twiddles), own);
        kernels::Points<Pair, R> overlap = transmission(in.maps, in.waves.grid, rows, j);
        kernels::unrolled<R>(
            [&](int i) { overlap[i] = overlap[i] * conjugate(own[kernels::wide(i, Outer::stride)]); });
        add(overlap, rows, j);
      });
    }
  }

  template <int R, int Q>
  PHASELINE_HD void add(const kernels::Points<Pair, std::size_t{R}>& overlap, RowPair<R, Q> rows,
                        int j) const {
    const Maps& maps = in.maps;
    for (int material = 0; material < maps.materials; ++material) {
      const kernels::Interaction<float> interaction =
          maps.interactions[rows.energy * maps.interactions_per_energy + material];
      float* upper = gradient + in.waves.grid.index(j, rows.top, material);
      float* lower = upper + kernels::wide(R, Q * Q);
      std::array<Pair, R> sums{};
      if (rows.energy > 0) {
        kernels::unrolled<R>([&](int i) {
          sums[i] = {upper[kernels::wide(i, Q * Q)], lower[kernels::wide(i, Q * Q)]};
        });
      }
      kernels::unrolled<R>([&](int i) {
        const Pair sum = sums[i] + kernels::intensity_slope(interaction, overlap[i]);
        upper[kernels::wide(i, Q * Q)] = sum.a;
        lower[kernels::wide(i, Q * Q)] = sum.b;
      });
    }
  }
};

}  // namespace phaseline::gpu
