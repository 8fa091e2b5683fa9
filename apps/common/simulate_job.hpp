#pragma once

#include "apps/common/field.hpp"
#include "apps/common/job.hpp"
#include "physics/pipeline/imager.hpp"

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

/// The beam, the scan, the grid and the regime, at the longest distance.
void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans);

}  // namespace phaseline::app
