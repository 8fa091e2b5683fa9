// Diffraction and its adjoint in four passes, of which the first is image formation's:
//
//   rows: u, Hx    columns: Hy, |wave|²    columns: weights, Hy†    rows: Hx†, gradient
//
// The waves stay in place between them, and only the window's columns are ever stored.
#pragma once

#include "gpu/formation_passes.hpp"

namespace phaseline::gpu {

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

/// Block x takes row pair x through all the waves. Thread j adds to its own points j, j + Q², ... of the
/// gradient, which stay in the cache meanwhile.
struct GatherRows {
  Maps maps;
  Waves waves;
  int count;
  const Value* factors;
  kernels::Twiddles twiddles;
  float* gradient;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    RowPair<R, Q> rows({block.x % band, block.x / band});
    for (; rows.energy < count; ++rows.energy) {
      // No barrier between waves: a thread fills the very slots that it has just emptied.
      team.template each<Q * Q>([&](int j, int) {
        kernels::Points<Pair, R> v = rows.template load<false>(waves, j);
        Outer::forward(j, v, line, twiddles);
      });
      propagate_blocks<R, Q>(team, line, twiddles, factors, rows.energy);
      team.template each<Q * Q>([&](int j, int) {
        Point* own = line + kernels::LineLayout{R, Q}.slot(j);
        kernels::scatter<Outer::stride>(Outer::inverse(j, line, twiddles), own);
        kernels::Points<Pair, R> overlap = transmission(maps, waves.grid, rows, j);
        kernels::unrolled<R>(
            [&](int i) { overlap[i] = overlap[i] * conjugate(own[kernels::wide(i, Outer::stride)]); });
        add(overlap, rows, j);
      });
    }
  }

  template <int R, int Q>
  PHASELINE_HD void add(const kernels::Points<Pair, std::size_t{R}>& overlap, RowPair<R, Q> rows,
                        int j) const {
    for (int material = 0; material < maps.materials; ++material) {
      const kernels::Interaction<float> interaction =
          maps.interactions[rows.energy * maps.interactions_per_energy + material];
      float* upper = gradient + waves.grid.index(j, rows.top, material);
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
