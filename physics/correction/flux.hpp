// How much beam each frame had, from its exposure time and the ring current or a monitor.
#pragma once

#include "core/frames.hpp"

namespace phaseline {

/// Against the first projection.
struct Flux {
  std::vector<double> of_projections;
  /// For each series, of each flat.
  std::vector<std::vector<double>> of_flats;
  /// What made them differ: "exposure time", "beam monitor".
  std::vector<std::string> causes;
  std::vector<std::string> warnings;
};

/// A factor counts only if every projection has it. A flat without it is taken to have had what the nearest
/// projection had.
Flux flux_of(const Scan& scan, bool is_heeded);

}  // namespace phaseline
