#pragma once

#include "apps/jobs/job.hpp"
#include "apps/settings/document.hpp"

namespace phaseline::app {

/// What an experiment's regime is, what its simulation will need, and what to change. It simulates nothing.
Summary run_check(const DocumentSource& experiment, const JobOptions& options);

}  // namespace phaseline::app
