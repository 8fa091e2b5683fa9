// A released path. The project itself includes the headers below.
#pragma once

#include "physics/analysis/metrics.hpp"

namespace phaseline {

using Yardstick = GroundTruth;

}  // namespace phaseline
