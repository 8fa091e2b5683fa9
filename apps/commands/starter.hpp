#pragma once

#include "apps/jobs/job.hpp"

namespace phaseline::app {

/// Writes a commented experiment file, and beside it the JSON Schema by which an editor completes it.
Summary write_starter(const io::Path& path, const JobOptions& options);

}  // namespace phaseline::app
