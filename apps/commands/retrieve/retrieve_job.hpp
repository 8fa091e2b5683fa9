#pragma once

#include "apps/jobs/job.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::app {

/// Retrieves from files to files. `output` is x.tif, a folder, x.nx, x.h5 or x.png; `format` may be empty, or
/// say "nxtomo" or "dxchange" for an HDF5 file.
Summary run_retrieve(const RetrievalRequest& request, const Path& output, const std::string& format,
                     const JobOptions& options);

/// The same into a stack on the host.
Image retrieve_in_memory(const RetrievalRequest& request, const JobOptions& options);

/// What an output of this retrieval records about itself.
io::Description description_of(const RetrievalData& data, Extent padded);

void describe_retrieval(Summary& summary, const RetrievalData& data, Extent padded,
                        const kernels::Tally& tally);

}  // namespace phaseline::app
