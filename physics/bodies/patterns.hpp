// What gratings and membranes look like in their own plane.
#pragma once

#include "core/kernels/portable.hpp"

namespace phaseline {

/// What is made of bars along y and, but for `lines`, as many along x.
enum class GratingPattern {
  lines,
  mesh,          ///< where either set of bars is
  pillars,       ///< where they cross
  checkerboard,  ///< where both are or neither is
};

namespace kernels {

/// The bars are centred on whole periods, and half open.
PHASELINE_HD bool in_bar(double periods, double duty_cycle) {
  return periods + duty_cycle / 2 - std::floor(periods + duty_cycle / 2) < duty_cycle;
}

PHASELINE_HD bool is_covered(GratingPattern pattern, bool in_bar_of_x, bool in_bar_of_y) {
  switch (pattern) {
    case GratingPattern::mesh: return in_bar_of_x || in_bar_of_y;
    case GratingPattern::pillars: return in_bar_of_x && in_bar_of_y;
    case GratingPattern::checkerboard: return in_bar_of_x == in_bar_of_y;
    case GratingPattern::lines: break;
  }
  return in_bar_of_x;
}

/// Layers of square cells of side 1, each with one spherical grain anywhere in it. Nothing is stored, so it
/// is endless. Each layer is turned against the one before, which hides the lattice.
struct Grains {
  static constexpr double least_radius = 0.35;
  static constexpr double greatest_radius = 0.5;
  static constexpr double mean_diameter = least_radius + greatest_radius;
  /// Of one layer: the mean of 4πr³/3.
  static constexpr double mean_thickness =
      pi / 3 * mean_diameter * (least_radius * least_radius + greatest_radius * greatest_radius);

  int layers;
  std::uint32_t seed;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    double sum = 0;
    for (int layer = 0; layer < layers; ++layer) {
      // By the angle of a 3-4-5 triangle, which is no fraction of a turn.
      const double turned = 0.8 * x - 0.6 * y;
      y = 0.6 * x + 0.8 * y + 0.37;
      x = turned;
      const double left = std::floor(x - greatest_radius);
      const double top = std::floor(y - greatest_radius);
      for (const double column : {left, left + 1}) {
        for (const double row : {top, top + 1}) sum += chord(x - column, y - row, hash(column, row, layer));
      }
    }
    return sum;
  }

  /// Through the grain that `bits` put in the cell from 0 to 1.
  PHASELINE_HD static double chord(double x, double y, std::uint64_t bits) {
    const auto uniform = [bits](unsigned first) {
      return static_cast<float>(bits >> first & 0xfffffU) * 0x1p-20F;
    };
    const double radius = least_radius + (greatest_radius - least_radius) * uniform(40);
    const double across = x - uniform(0);
    const double down = y - uniform(20);
    const double square = radius * radius - across * across - down * down;
    return square > 0 ? 2 * std::sqrt(square) : 0;
  }

  /// SplitMix64's finaliser (Steele, Lea and Flood, 2014).
  [[nodiscard]] PHASELINE_HD std::uint64_t hash(double column, double row, int layer) const {
    std::uint64_t bits = std::uint64_t{seed} << 32U | static_cast<std::uint32_t>(layer);
    for (const double index : {column, row}) {
      bits = (bits + static_cast<std::uint64_t>(static_cast<std::int64_t>(index)) * 0x9e3779b97f4a7c15U);
      bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
      bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
    }
    return bits ^ bits >> 31U;
  }
};

}  // namespace kernels
}  // namespace phaseline
