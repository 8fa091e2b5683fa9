// Rough measures of the bodies, from which the sampling in space, time and energy is chosen.
#pragma once

#include "physics/simulation/experiment.hpp"

namespace phaseline {

/// For each material, about the most that a ray crosses.
std::vector<Length> greatest_thickness(const Experiment& experiment);

/// For each material, about the most that its thickness changes within `step` of a rim.
std::vector<Length> greatest_step(const Experiment& experiment, Length step);

/// The RMS error, as a share of the empty beam, from sampling the rims of round bodies at this supersampling.
double rim_error(const Experiment& experiment, Energy energy, int supersampling);

/// The supersampling that flat-sided bodies and fine patterns ask for; 1 if there are none.
int supersampling_for_detail(const Experiment& experiment);

/// The most that any corner of a body moves across the beam during one exposure.
Length greatest_motion(const Experiment& experiment);

/// True if a body of the sample surely casts no shadow on the detector in any projection.
bool stays_out_of_view(const Body& body, const Experiment& experiment);

}  // namespace phaseline
