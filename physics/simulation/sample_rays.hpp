// What the rays through a sample cross, where bodies lie behind and inside each other.
#pragma once

#include "physics/simulation/beam.hpp"

namespace phaseline {

/// The greatest sum of the materials' thicknesses along any ray that reaches the detector, in a few
/// projections that stand for the scan. `per_um` has a weight for each of the experiment's materials.
double greatest_path(const Experiment& experiment, const std::vector<double>& per_um);

/// Whether the sample crosses the frame's left side, and its right, in those projections. Gases do not
/// count.
std::array<bool, 2> sides_crossed(const Experiment& experiment);

/// The energy that the sample absorbs in the field of view over its mass there, in Gy, for each photon that
/// falls on a pixel in one projection. Gases do not count, and a material with no composition counts as
/// water. Unknown if nothing is in view.
std::optional<double> mean_dose_per_photon(const Experiment& experiment);

/// The thickness of each of the experiment's materials in each pixel, in micrometres
/// and in the first projection. It is on the host.
Image thickness_in_pixels(const Experiment& experiment);

}  // namespace phaseline
