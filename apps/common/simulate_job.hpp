#pragma once

#include "apps/common/field.hpp"
#include "apps/common/job.hpp"

namespace phaseline::app {

struct SimulationRequest {
  Path experiment;
  Path output;
  /// Empty, "tiff" or "nxtomo".
  std::string format = {};
  /// Any of "fine", "wavefield" and "slices".
  Words save = {};
};

/// Simulates from an experiment file to a folder.
Summary run_simulate(const SimulationRequest& request, const JobOptions& options);

}  // namespace phaseline::app
