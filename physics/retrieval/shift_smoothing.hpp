#pragma once

#include "core/frames.hpp"
#include "core/runtime/workers.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// If the retrieval asks for smoothed shifts, it aligns every frame of the scans, and fills in their table.
void settle_shifts(Backend& backend, Retrieval& retrieval, const std::vector<Scan>& scans,
                   const RunOptions& options = {});

}  // namespace phaseline
