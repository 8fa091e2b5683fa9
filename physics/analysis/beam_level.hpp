// The level of the empty beam in a corrected radiograph, before it is known where the objects are.
#pragma once

#include "physics/analysis/pixel_maps.hpp"

namespace phaseline {

/// The polynomial of second degree that fits the map within the mask.
PixelMap quadratic_through(const PixelMap& map, const PixelMask& mask);

/// For a smoothed frame with that noise: a polynomial if most of it lies on one, and else its plateau.
PixelMap first_level(const PixelMap& smooth, double noise);

/// True if stripes run along the rows, as the flats leave them when a monochromator drifts.
bool has_stripes(const PixelMap& map);
/// Divides each row by its plateau, unless that lies so far out that a body must fill the row. Returns
/// the standard deviation of the stripes.
double level_rows(PixelMap& map);

}  // namespace phaseline
