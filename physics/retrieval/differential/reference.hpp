// The flats of a differential method, which are no flat field but the pattern that it compares with.
#pragma once

#include "physics/correction/flat_field.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// For a differential method, fills in what only the flats tell: the steps, and a grid's carriers. Throws
/// InputError unless they are whole series.
void settle_pattern(Retrieval& retrieval, const Scan& scan);

/// Makes the references of a settled pattern. Returns what corrects the projections alike: the darks, the bad
/// pixels and any open beam.
FlatField take_references(Backend& backend, const Scan& scan, Retrieval& retrieval);

}  // namespace phaseline
