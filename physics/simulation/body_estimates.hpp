// Rough measures of the bodies, from which the sampling in space, time and energy is chosen.
#pragma once

#include "physics/bodies/projector.hpp"
#include "physics/simulation/experiment.hpp"

namespace phaseline {

/// For each material, about the most that a ray crosses.
std::vector<Length> greatest_thickness(const Experiment& experiment);

/// For each material, about the most that its thickness changes within `step` of a rim, or of a wall too.
std::vector<Length> greatest_step(const Experiment& experiment, Length step, bool with_walls);

/// The RMS error, as a share of the empty beam, from sampling the rims of round bodies at this supersampling.
double rim_error(const Experiment& experiment, Energy energy, int supersampling);

/// The supersampling that flat-sided bodies and fine patterns ask for; 1 if there are none.
int supersampling_for_detail(const Experiment& experiment);

/// The finest structure of a body, as it appears in the plane z = 0.
struct Detail {
  /// Infinite along an axis that it does not vary along.
  Lengths narrowest;
  /// True for a grating, whose narrowest parts are its bars or its gaps.
  bool is_periodic = false;
};

Detail detail_of(const Body& body, const Experiment& experiment, bool on_stage);

/// The finest that an image can tell apart at the sample: a pixel, or with `blurred` the detector's and the
/// source's blur if that is wider; but behind gratings a part of a bar, since their fringes magnify any
/// shift.
Lengths resolution_of(const Experiment& experiment, bool blurred);

/// A few that stand for the whole scan.
std::vector<int> typical_projections(const Experiment& experiment);

/// Between which values of z each of the sample's bodies lies. An endless one counts as far as the field.
std::vector<DepthRange> sample_depths(const Experiment& experiment, int projection, double share);

/// The z of a body's origin at the start.
Length origin_depth(const Body& optic);

/// True for a sheet that starts within a degree of lying along the beam.
bool is_edge_on(const Body& optic);

/// The most that any corner of a body moves across the beam during one exposure.
Length greatest_motion(const Experiment& experiment);

/// True if a body of the sample surely casts no shadow on the detector in any projection.
bool stays_out_of_view(const Body& body, const Experiment& experiment);

}  // namespace phaseline
