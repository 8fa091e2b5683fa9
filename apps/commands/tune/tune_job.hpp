#pragma once

#include "apps/jobs/job.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::app {

struct TuneRequest {
  RetrievalRequest retrieval;
  /// Empty for no report.
  Path output;
  /// "delta-beta" or "distance"; empty for the first.
  std::string estimate = {};
  /// The δ/β that the report shows, as a sweep's values. By default they lie around the estimate.
  std::string series = {};
};

/// Estimates a parameter from the first of the selected frames. If that cannot tell, the summary says why.
Summary run_tune(const TuneRequest& request, const JobOptions& options);

}  // namespace phaseline::app
