// The grids on which holograms are fitted, from coarse to fine.
#pragma once

#include "physics/retrieval/fit/hologram_model.hpp"

namespace phaseline {

/// The frame and a margin, into which its fringes spread and from which others come. No hologram is padded:
/// the object there is as unknown as within the frame. With `is_periodic` there is no margin.
FitGrid holographic_grid(const HologramSetup& setup, double step, bool is_periodic);

/// The greatest step, a power of two, on which the frames are still holograms and have some size.
int coarsest_step(const HologramSetup& setup, bool is_periodic);

/// The frame's own pixels.
FitGrid grid_of_frame(Extent frame);

/// Takes a map to another grid. Beyond the first grid it goes on level, and meets itself round the period.
Resampler regridder(Backend& backend, const FitGrid& from, const FitGrid& to, Precision precision);

}  // namespace phaseline
