// Phase retrieval, from frames to frames.
#pragma once

#include "core/runtime/workers.hpp"
#include "physics/retrieval/retriever.hpp"

namespace phaseline {

struct RetrievalReport {
  kernels::Tally tally;
  /// The frames made by this run, which leaves out those that the sink had.
  int frames_made = 0;
  bool fused = false;
};

/// Retrieves every image that the sink does not have yet, from one source for each distance. They are
/// numbered group by group, and within a group by output.
RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections, FrameSink& sink,
                         const RunOptions& options = {});

/// A stack of corrected radiographs on the host, in one call. The result is on the host too.
Image retrieve(Backend& backend, const Retrieval& retrieval, const Image& radiographs);

/// What to tell the user of frames that did not get the method asked for.
std::vector<std::string> advice_on(const kernels::Tally& tally);

/// Warnings for a scan whose first frame, once corrected, does not look like a transmission.
std::vector<std::string> inspect_levels(const Scan& scan);

}  // namespace phaseline
