#pragma once

#include "apps/jobs/job.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::app {

/// The commented YAML of an experiment like that scan, with a stand-in for its sample. It warns of what the
/// scan does not say.
std::string experiment_from(RetrievalRequest request, const Job& job, Summary& summary);

}  // namespace phaseline::app
