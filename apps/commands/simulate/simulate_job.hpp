#pragma once

#include "apps/jobs/job.hpp"
#include "apps/settings/field.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::app {

struct SimulationRequest {
  DocumentSource experiment;
  Path output;
  /// Empty, "tiff" or "nxtomo".
  std::string format = {};
  /// Any of "fine", "wavefield" and "slices".
  Words save = {};
  /// Also repeat the first frame on a finer grid.
  bool converge = false;
};

/// Simulates from an experiment file to a folder.
Summary run_simulate(const SimulationRequest& request, const JobOptions& options);

struct SimulationInMemory {
  std::vector<Simulated> distances;
  /// Those of the truth, in its order.
  Words materials;
  /// With every default filled in.
  std::string experiment;
  Summary summary;
};

/// The same with no files. It takes only the request's experiment and `converge`.
SimulationInMemory simulate_in_memory(const SimulationRequest& request, const JobOptions& options);

/// The beam, the scan, the grid and the regime, at the longest distance.
void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans);

}  // namespace phaseline::app
