// What `check` tells of a simulation too. There is one plan for each distance.
#pragma once

#include "apps/jobs/summary.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::app {

const SimulationPlan& farthest_of(const std::vector<SimulationPlan>& plans);
/// Of all frames and their truth, in floating point.
double output_bytes(const std::vector<SimulationPlan>& plans);
/// The beam, the scan, the grid and the regime, at the longest distance.
void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans);

}  // namespace phaseline::app
