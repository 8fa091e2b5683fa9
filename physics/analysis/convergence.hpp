// The error that a simulation's grid leaves.
#pragma once

#include "core/backend.hpp"
#include "physics/simulation/plan.hpp"

namespace phaseline {

struct Convergence {
  Extent supersampling;
  /// The change on a grid twice as fine, as a share of the empty beam.
  double rms = 0;
  double largest = 0;
};

/// Repeats the first projection, without noise, with twice the supersampling.
Convergence measure_convergence(Backend& backend, const SimulationPlan& plan);

}  // namespace phaseline
