// Image formation in two passes, which the separable propagator allows. For each energy, device memory sees
// the wave written once and read once: 16 bytes a point. The energies of a launch share one read of the
// thickness maps and one write of the intensity.
#pragma once

#include "core/fourier/transmission.hpp"
#include "core/kernels/extent.hpp"
#include "gpu/block.hpp"

namespace phaseline::gpu {

/// The waves of a group of energies, for the columns that cross the window, in strips of four columns. Two
/// rows of a strip take 64 bytes: the row pass writes those whole, and the column pass reads whole sectors.
struct Waves {
  static constexpr int strip = 4;

  Value* values;
  int first_column;  ///< of a strip
  Extent extent;

  /// `x` counts from the first column, and may be negative.
  [[nodiscard]] PHASELINE_HD Value* at(int x, int y, int energy) const {
    const int in_strip = x & (strip - 1);
    return values + (extent.index(0, 0, energy) + kernels::wide(x - in_strip, extent.height) +
                     (y / 2 * 2 * strip + 2 * in_strip + y % 2));
  }
};

/// One thread for each butterfly of the outer stage, so that each keeps its points from energy to energy.
PHASELINE_HD constexpr int formation_threads(kernels::LineLayout layout) {
  return layout.inner * layout.inner;
}

/// Transmits and propagates along x. A block takes two rows at one energy. Thread j reads pixels j, j + Q²,
/// ... (coalesced) and writes them to the strips.
struct PropagateRows {
  /// Block (x, y) takes pair x % band of band y, at energy x / band. Blocks that run together then write long
  /// runs of each strip, and share the band's thickness in L2.
  static constexpr int band = 32;

  const float* thickness;
  Extent grid;
  int materials;
  const kernels::Interaction<float>* interactions;
  const Value* factors;
  kernels::Twiddles twiddles;
  Waves waves;

  static constexpr auto threads = formation_threads;

  template <int R, int Q, class Team>
  PHASELINE_HD void run(const Team& team, Point* line, BlockIndex block) const {
    using Outer = kernels::OuterStage<R, Q>;
    constexpr kernels::LineLayout layout{R, Q};
    const int energy = block.x / band;
    const int top = 2 * (block.y * band + block.x % band);
    team.template each<Q * Q>([&](int j, int) {
      kernels::Points<Pair, R> v{};  // The logarithm of the wave, until all materials are in.
      for (int material = 0; material < materials; ++material) {
        const kernels::Interaction<float> interaction = interactions[energy * materials + material];
        const float* row = thickness + grid.index(j, top, material);
        kernels::unrolled<R>([&](int i) {
          const Pair t{read_only(row + kernels::wide(i, Q * Q)),
                       read_only(row + (i * Q * Q + layout.length()))};
          v[i] = {v[i].re + t * interaction.log2_amplitude, v[i].im + t * interaction.turns};
        });
      }
      kernels::unrolled<R>([&](int i) {
        v[i] = side_by_side(kernels::transmitted_wave(v[i].re.a, v[i].im.a),
                            kernels::transmitted_wave(v[i].re.b, v[i].im.b));
      });
      Outer::forward(j, v, line, twiddles);
    });
    const Value* propagator = factors + kernels::wide(energy, layout.length());
    convolve_blocks<R, Q>(team, line, twiddles, [&](const Point& z, int group, int k) {
      return z * propagator[layout.factor_index(group, k)];
    });
    team.template each<Q * Q>([&](int j, int) {
      const kernels::Points<Pair, R> v = Outer::inverse(j, line, twiddles);
      const int first = j - waves.first_column;
      Value* out = waves.at(first, top, energy);
      kernels::unrolled<R>([&](int i) {
        const int x = first + i * Q * Q;
        if (x >= 0 && x < waves.extent.width) {
          *reinterpret_cast<Values*>(out + kernels::wide(i * Q * Q, grid.height)) = {{v[i].re.a, v[i].im.a},
                                                                                     {v[i].re.b, v[i].im.b}};
        }
      });
    });
  }
};

/// Propagates along y and sums intensities. Block x takes column pair x through all the energies. Thread j
/// reads rows j, j + Q², ..., sums them in registers, and writes once (scattered; L2 merges the blocks').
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
    constexpr kernels::LineLayout layout{R, Q};
    std::array<std::array<Pair, R>, Q * Q / Team::threads> sums{};
    for (int energy = 0; energy < energies; ++energy) {
      // No barrier between energies: a thread fills the very slots that it has just emptied.
      team.template each<Q * Q>([&](int j, int) {
        kernels::Points<Pair, R> v;
        const Value* first = waves.at(2 * block.x, j, energy);
        kernels::unrolled<R>([&](int i) {
          const Value* row = first + kernels::wide(i, Waves::strip * Q * Q);
          v[i] = side_by_side(read_only(row), read_only(row + 2));
        });
        Outer::forward(j, v, line, twiddles);
      });
      const Value* propagator = factors + kernels::wide(energy, layout.length());
      convolve_blocks<R, Q>(team, line, twiddles, [&](const Point& z, int group, int k) {
        return z * propagator[layout.factor_index(group, k)];
      });
      const float weight = weights[energy];
      team.template each<Q * Q>([&](int j, int round) {
        const kernels::Points<Pair, R> v = Outer::inverse(j, line, twiddles);
        const auto accumulate = [&](const auto& weight_at) {
          kernels::unrolled<R>([&](int i) { sums[round][i] = sums[round][i] + norm(v[i]) * weight_at(i); });
        };
        if (profiles == nullptr) {
          accumulate([&](int /*i*/) { return weight; });
        } else {
          accumulate([&](int i) { return weight * profiles[energy * layout.length() + j + i * Q * Q]; });
        }
      });
    }
    const int x = waves.first_column + 2 * block.x - window.origin.x;
    team.template each<Q * Q>([&](int j, int round) {
      kernels::unrolled<R>([&](int i) { write(x, j + i * Q * Q - window.origin.y, sums[round][i]); });
    });
  }

  PHASELINE_HD void write(int x, int y, Pair sum) const {
    if (y < 0 || y >= window.extent.height || x < -1 || x >= window.extent.width) return;
    float* pixel = intensity + window.extent.index(x, y);
    if (x % 2 == 0 && window.extent.width % 2 == 0) {
      Pair& both = *reinterpret_cast<Pair*>(pixel);
      both = add ? both + sum : sum;
      return;
    }
    if (x >= 0) pixel[0] = add ? pixel[0] + sum.a : sum.a;
    if (x + 1 < window.extent.width) pixel[1] = add ? pixel[1] + sum.b : sum.b;
  }
};

}  // namespace phaseline::gpu
