// Where along the beam the bodies act.
#pragma once

#include "physics/bodies/projector.hpp"
#include "physics/simulation/experiment.hpp"

namespace phaseline {

/// Where a plane lies for the equivalent plane wave: z/M(z) in a cone beam.
Length scaled_depth(const Experiment& experiment, Length z);

/// A part of the sample, and the plane that it acts in.
struct Slab {
  Length z;
  /// Absent for all of it.
  std::optional<DepthRange> range = {};
};

/// At one moment of a projection. They are as thin as can be, so none is spent on a gap between bodies.
std::vector<Slab> slabs_of(const Experiment& experiment, int projection, double share);

/// The planes between which the sample acts at any time: z = 0 unless it is sliced.
DepthRange acting_depths(const Experiment& experiment);

/// Says so if bodies lie too far from the planes that they act in.
std::vector<std::string> advice_on_depth(const Experiment& experiment);

}  // namespace phaseline
