// Which transform lengths are fast.
#pragma once

#include "core/fourier/line_fft.hpp"
#include "core/kernels/extent.hpp"
#include "core/kernels/pixel_type.hpp"

namespace phaseline {

/// The shortest fast length of at least `needed`: one on the ladder or, beyond it, one with no prime factor
/// above 7. It depends on neither device nor precision, so that these do not change a result.
int fast_length(int needed);

/// The layouts of the rows and the columns of a grid.
struct GridLayout {
  kernels::LineLayout rows;
  kernels::LineLayout columns;
};

/// Set if the grid has fused kernels: both its lengths are on the ladder, and the precision is single.
std::optional<GridLayout> fused_layout(Extent grid, Precision precision);

/// Calls body(R, Q) with the radices of a layout from the ladder as compile-time constants.
template <std::size_t Rung = 0, class Body>
auto with_radices(kernels::LineLayout layout, const Body& body) {
  constexpr kernels::LineLayout candidate = kernels::ladder[Rung];
  if constexpr (Rung + 1 < kernels::ladder.size()) {
    if (candidate.length() != layout.length()) return with_radices<Rung + 1>(layout, body);
  }
  return body(std::integral_constant<int, candidate.outer>{}, std::integral_constant<int, candidate.inner>{});
}

}  // namespace phaseline
