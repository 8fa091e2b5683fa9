// How long a simulation will take, without running it.
#pragma once

#include "physics/simulation/plan.hpp"

namespace phaseline {

/// For the arithmetic alone, to within a factor of about three.
struct RunTime {
  double on_one_core_s = 0;
  /// An NVIDIA H100.
  double on_gpu_s = 0;
};

RunTime estimate_run_time(const SimulationPlan& plan);

}  // namespace phaseline
