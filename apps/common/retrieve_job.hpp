#pragma once

#include "apps/common/job.hpp"
#include "apps/common/retrieval_data.hpp"

namespace phaseline::app {

/// Retrieves from files to files. `output` is x.tif, a folder, x.nx, x.h5 or x.png; `format` may be empty, or
/// say "nxtomo" or "dxchange" for an HDF5 file.
Summary run_retrieve(const RetrievalRequest& request, const Path& output, const std::string& format,
                     const JobOptions& options);

}  // namespace phaseline::app
