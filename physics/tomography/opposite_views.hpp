// Parallel views of the sample from opposite sides, as sums of a scan's frames. Such views mirror each other
// about the axis.
#pragma once

#include "physics/tomography/geometry.hpp"

namespace phaseline {

/// The frames that give a ray at an angle between theirs, or just beyond the end of the scan.
struct Stencil {
  static constexpr int size = 6;

  std::array<int, size> frames;
  std::array<float, size> weights;
};

/// The columns from `first` on that the scan has seen from one direction. In a cone each has its own angle.
struct ParallelView {
  int first = 0;
  std::vector<Stencil> stencils;
};

/// Up to `most` pairs, spread over the scan. None if it ends well short of a half turn.
std::vector<std::array<ParallelView, 2>> opposite_views(const ScanGeometry& geometry, int most);

}  // namespace phaseline
