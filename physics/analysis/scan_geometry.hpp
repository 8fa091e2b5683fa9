// A simulated scan as a reconstruction sees it.
#pragma once

#include "physics/simulation/experiment.hpp"
#include "physics/tomography/geometry.hpp"

namespace phaseline {

/// Of the projections at mid-exposure, in degrees; empty if the sample does not turn.
std::vector<double> angles_of(const Experiment& experiment);

ScanGeometry geometry_of(const Experiment& experiment);

/// On its angles and its field of view. Empty unless it turns.
std::vector<std::string> advice_on_scan(const Experiment& experiment);

}  // namespace phaseline
