#pragma once

#include <array>

#include <span>

namespace phaseline::kernels {

/// What a SumKernel adds to.
using Sums = std::array<double, 8>;

inline Sums total_of(std::span<const Sums> parts) {
  Sums total{};
  for (const Sums& part : parts) {
    for (std::size_t term = 0; term < total.size(); ++term) total[term] += part[term];
  }
  return total;
}

}  // namespace phaseline::kernels
