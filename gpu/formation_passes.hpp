// Image formation in passes along rows and columns, which the separable propagator H = Hx · Hy allows. With
// screens T₀, T₁, ... the passes are
//
//   rows: T₀, Hx    columns: Hy, T₁, Hy    rows: Hx, T₂, Hx    ...    columns: Hy, |wave|²
//
// so for each screen and energy, device memory sees the wave written once and read once: 16 bytes a point.
// The energies of a launch share one read of the thickness maps and one write of the intensity.
#pragma once

#include "core/fourier/transmission.hpp"
#include "core/kernels/extent.hpp"
#include "gpu/block.hpp"

namespace phaseline::gpu {

/// The waves of a group of energies, in strips of four columns. Two rows of a strip take 64 bytes: a pass
/// along rows moves those whole, and one along columns moves whole sectors.
struct Waves {
  static constexpr int strip = 4;

  Value* values;
  Extent grid;
  /// The columns that are worth storing.
  int begin;
  int end;

  /// With the strips that cross a window.
  static Waves across(Region window, Value* values, Extent grid) {
    return {values, grid, window.origin.x / strip * strip,
            kernels::round_up(window.origin.x + window.extent.width, strip)};
  }

  [[nodiscard]] PHASELINE_HD Value* at(int x, int y, int energy) const {
    const int in_strip = x & (strip - 1);
    return values + (grid.index(0, 0, energy) + kernels::wide(x - in_strip, grid.height) +
                     (y / 2 * 2 * strip + 2 * in_strip + y % 2));
  }
};

/// The materials of one screen.
struct Maps {
  const float* thickness;
  int materials;
  const kernels::Interaction<float>* interactions;
  int interactions_per_energy;
};

/// Along rows, block (x, y) takes pair x % band of band y, at energy x / band. Blocks that run together then
/// write long runs of each strip, and share the band's thickness in L2.
inline constexpr int band = 32;

/// A block's two rows at one energy. Thread j holds their points j, j + Q², ...
template <int R, int Q>
struct RowPair {
  int top;
  int energy;

  PHASELINE_HD explicit RowPair(BlockIndex block)
      : top(2 * (block.y * band + block.x % band)), energy(block.x / band) {}

  [[nodiscard]] PHASELINE_HD Pair thickness(const float* map, Extent /*grid*/, int j, int i) const {
    constexpr int width = R * Q * Q;
    const float* first = map + (kernels::wide(top, width) + j);
    return {read_only(first + kernels::wide(i, Q * Q)), read_only(first + (i * Q * Q + width))};
  }

  /// Unless `IsWhole`, with zeros for the columns that were not stored.
  template <bool IsWhole = true>
  [[nodiscard]] PHASELINE_HD kernels::Points<Pair, R> load(const Waves& waves, int j) const {
    const Value* first = waves.at(j, top, energy);
    kernels::Points<Pair, R> v{};
    kernels::unrolled<R>([&](int i) {
      const int x = j + i * Q * Q;
      if (!IsWhole && (x < waves.begin || x >= waves.end)) return;
      const Values both =
          *reinterpret_cast<const Values*>(first + kernels::wide(i * Q * Q, waves.grid.height));
      v[i] = side_by_side(both.a, both.b);
    });
    return v;
  }

  PHASELINE_HD void store(const kernels::Points<Pair, R>& v, const Waves& waves, int j) const {
    Value* first = waves.at(j, top, energy);
    kernels::unrolled<R>([&](int i) {
      const int x = j + i * Q * Q;
      if (x < waves.begin || x >= waves.end) return;
      *reinterpret_cast<Values*>(first + kernels::wide(i * Q * Q, waves.grid.height)) = {
          {v[i].re.a, v[i].im.a}, {v[i].re.b, v[i].im.b}};
    });
  }
};

/// Likewise two columns. Block (x, y) takes pair x at energy y.
template <int R, int Q>
struct ColumnPair {
  int left;
  int energy;

  PHASELINE_HD explicit ColumnPair(BlockIndex block) : left(2 * block.x), energy(block.y) {}

  /// A quarter of a sector; the neighbouring blocks find the rest in L2.
  [[nodiscard]] PHASELINE_HD Pair thickness(const float* map, Extent grid, int j, int i) const {
    return read_only(reinterpret_cast<const Pair*>(map + grid.index(left, j + i * Q * Q)));
  }

  [[nodiscard]] PHASELINE_HD kernels::Points<Pair, R> load(const Waves& waves, int j) const {
    const Value* first = waves.at(left, j, energy);
    kernels::Points<Pair, R> v;
    kernels::unrolled<R>([&](int i) {
      const Value* row = first + kernels::wide(i, Waves::strip * Q * Q);
      v[i] = side_by_side(row[0], row[2]);
    });
    return v;
  }

  PHASELINE_HD void store(const kernels::Points<Pair, R>& v, const Waves& waves, int j) const {
    Value* first = waves.at(left, j, energy);
    kernels::unrolled<R>([&](int i) {
      Value* row = first + kernels::wide(i, Waves::strip * Q * Q);
      row[0] = {v[i].re.a, v[i].im.a};
      row[2] = {v[i].re.b, v[i].im.b};
    });
  }
};

/// What a screen multiplies thread j's points by.
template <template <int, int> class Lines, int R, int Q>
PHASELINE_HD kernels::Points<Pair, R> transmission(const Maps& maps, Extent grid, Lines<R, Q> lines, int j) {
  kernels::Points<Pair, R> v{};  // Its logarithm, until all materials are in.
  for (int material = 0; material < maps.materials; ++material) {
    const kernels::Interaction<float> interaction =
        maps.interactions[lines.energy * maps.interactions_per_energy + material];
    const float* map = maps.thickness + grid.index(0, 0, material);
    kernels::unrolled<R>([&](int i) {
      const Pair t = lines.thickness(map, grid, j, i);
      v[i] = {v[i].re + t * interaction.log2_amplitude, v[i].im + t * interaction.turns};
    });
  }
  kernels::unrolled<R>([&](int i) {
    v[i] = side_by_side(kernels::transmitted_wave(v[i].re.a, v[i].im.a),
                        kernels::transmitted_wave(v[i].re.b, v[i].im.b));
  });
  return v;
}

/// The stages between the outer ones, with a propagator's row for one energy.
template <int R, int Q, class Team>
PHASELINE_HD void propagate_blocks(const Team& team, Point* line, kernels::Twiddles twiddles,
                                   const Value* factors, int energy) {
  constexpr kernels::LineLayout layout{R, Q};
  const Value* row = factors + kernels::wide(energy, layout.length());
  convolve_blocks<R, Q>(team, line, twiddles, [&](const Point& z, int group, int k) {
    return z * row[layout.factor_index(group, k)];
  });
}

/// One thread for each butterfly of the outer stage, so that each keeps its points from step to step.
PHASELINE_HD constexpr int formation_threads(kernels::LineLayout layout) {
  return layout.inner * layout.inner;
}

/// The first pass: it transmits a plane wave, and propagates along x.
struct PropagateRows {
  Maps maps;
  const Value* factors;
  kernels::Twiddles twiddles;
  Waves waves;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const RowPair<R, Q> rows(block);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = transmission(maps, waves.grid, rows, j);
      Outer::forward(j, v, line, twiddles);
    });
    propagate_blocks<R, Q>(team, line, twiddles, factors, rows.energy);
    team.template each<Q * Q>([&](int j, int) { rows.store(Outer::inverse(j, line, twiddles), waves, j); });
  }
};

/// A pass in between: it brings the wave up to a screen, transmits it, and takes it on along the same axis.
template <template <int, int> class Lines>
struct Relay {
  const Value* arriving;
  Maps maps;
  const Value* leaving;  ///< null to stop behind the screen
  kernels::Twiddles twiddles;
  Waves waves;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    constexpr kernels::LineLayout layout{R, Q};
    const Lines<R, Q> lines(block);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v = lines.load(waves, j);
      Outer::forward(j, v, line, twiddles);
    });
    propagate_blocks<R, Q>(team, line, twiddles, arriving, lines.energy);
    team.template each<Q * Q>([&](int j, int) {
      // The wave waits in this thread's own slots, since the transmission takes as many registers.
      Point* own = line + layout.slot(j);
      kernels::scatter<Outer::stride>(Outer::inverse(j, line, twiddles), own);
      kernels::Points<Pair, R> v = transmission(maps, waves.grid, lines, j);
      kernels::unrolled<R>([&](int i) { v[i] = v[i] * own[kernels::wide(i, Outer::stride)]; });
      if (leaving == nullptr) return lines.store(v, waves, j);
      Outer::forward(j, v, line, twiddles);
    });
    if (leaving == nullptr) return;
    propagate_blocks<R, Q>(team, line, twiddles, leaving, lines.energy);
    team.template each<Q * Q>([&](int j, int) { lines.store(Outer::inverse(j, line, twiddles), waves, j); });
  }
};

using RelayRows = Relay<RowPair>;
using RelayColumns = Relay<ColumnPair>;

/// The last pass: it propagates along y. Block x takes the window's column pair x through all the energies,
/// sums their intensities in registers, and writes them as two rows.
struct PropagateColumns {
  Waves waves;
  int energies;
  const Value* factors;
  const float* weights;
  const float* profiles;  ///< [energy][row]; may be null
  kernels::Twiddles twiddles;
  Region window;
  float* intensity;
  bool add;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    const int pair = waves.begin / 2 + block.x;
    std::array<std::array<Pair, R>, Q * Q / Team::threads> sums{};
    for (int energy = 0; energy < energies; ++energy) {
      // No barrier between energies: a thread fills the very slots that it has just emptied.
      team.template each<Q * Q>([&](int j, int) {
        kernels::Points<Pair, R> v = ColumnPair<R, Q>({pair, energy}).load(waves, j);
        Outer::forward(j, v, line, twiddles);
      });
      propagate_blocks<R, Q>(team, line, twiddles, factors, energy);
      const float weight = weights[energy];
      team.template each<Q * Q>([&](int j, int round) {
        const kernels::Points<Pair, R> v = Outer::inverse(j, line, twiddles);
        const auto accumulate = [&](const auto& weight_at) {
          kernels::unrolled<R>([&](int i) { sums[round][i] = sums[round][i] + norm(v[i]) * weight_at(i); });
        };
        if (profiles == nullptr) {
          accumulate([&](int /*i*/) { return weight; });
        } else {
          accumulate([&](int i) { return weight * profiles[(energy * R + i) * Q * Q + j]; });
        }
      });
    }
    const int x = 2 * pair - window.origin.x;
    team.template each<Q * Q>([&](int j, int round) {
      write<R, Q>(x, j, [&](int i) { return sums[round][i].a; });
      write<R, Q>(x + 1, j, [&](int i) { return sums[round][i].b; });
    });
  }

  template <int R, int Q, class SumAt>
  PHASELINE_HD void write(int x, int j, const SumAt& sum_at) const {
    if (x < 0 || x >= window.extent.width) return;
    const int first = j - window.origin.y;
    float* column = intensity + (kernels::wide(x, window.extent.height) + first);
    const auto for_each_row = [&](const auto& put) {
      kernels::unrolled<R>([&](int i) {
        const int y = first + i * Q * Q;
        if (y >= 0 && y < window.extent.height) put(column[kernels::wide(i, Q * Q)], sum_at(i));
      });
    };
    if (add) {
      for_each_row([](float& pixel, float sum) { pixel += sum; });
    } else {
      for_each_row([](float& pixel, float sum) { pixel = sum; });
    }
  }
};

}  // namespace phaseline::gpu
