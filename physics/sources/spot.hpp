// The source's spot as a sum of separable terms, so that any of its blurs is a few passes along each axis.
#pragma once

#include "physics/sources/source.hpp"

namespace phaseline {

/// A function across the spot, as weights at points that are close enough to integrate over.
struct SpotSample {
  Length position;
  double weight;
};
using SpotProfile = std::vector<SpotSample>;

struct SpotTerm {
  SpotProfile along_x;
  SpotProfile along_y;
};

/// Their products add up to the spot's brightness, in any unit. No point is further than `step` from the
/// next.
std::vector<SpotTerm> spot_terms(const Source& source, Lengths step);

/// How far from the axis the spot emits.
Lengths spot_reach(const Source& source);

/// Uniform, with these sides or diameters.
SpotMap rectangular_spot(Lengths size);
SpotMap elliptical_spot(Lengths size);

}  // namespace phaseline
