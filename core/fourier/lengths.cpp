#include "core/fourier/lengths.hpp"

#include <algorithm>

namespace phaseline {

int fast_length(int needed) {
  for (const kernels::LineLayout& layout : kernels::ladder) {
    if (layout.length() >= needed) return layout.length();
  }
  for (int length = kernels::round_up(needed, 16);; length += 16) {
    int rest = length;
    for (const int prime : {2, 3, 5, 7}) {
      while (rest % prime == 0) rest /= prime;
    }
    if (rest == 1) return length;
  }
}

std::optional<GridLayout> fused_layout(Extent grid, Precision precision) {
  const auto* rows = std::ranges::find(kernels::ladder, grid.width, &kernels::LineLayout::length);
  const auto* columns = std::ranges::find(kernels::ladder, grid.height, &kernels::LineLayout::length);
  if (precision != Precision::float32 || rows == kernels::ladder.end() || columns == kernels::ladder.end())
    return std::nullopt;
  return GridLayout{*rows, *columns};
}

}  // namespace phaseline
