// A region needs only its own rows, and those within the filter's reach.
#pragma once

#include "core/frames.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// Cuts the scans, and all of the retrieval that has rows, down to that band. It changes nothing if there is
/// no region, if the method or the padding needs whole frames, or if the band is most of a frame.
void narrow_to_band(Retrieval& retrieval, std::vector<Scan>& scans);

}  // namespace phaseline
