// What `check` says of gratings, masks and membranes.
#pragma once

#include "apps/jobs/summary.hpp"
#include "physics/simulation/plan.hpp"

namespace phaseline::app {

/// Returns its advice.
std::vector<std::string> describe_pattern(Summary& summary, const SimulationPlan& plan);

}  // namespace phaseline::app
