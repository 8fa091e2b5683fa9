#pragma once

#include "apps/jobs/live_job.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {

/// What an output of this retrieval records about itself.
io::Description description_of(const RetrievalData& data, Extent padded, const NamedOutput& output);
/// The same of each output, for a caller that gets them in memory.
Json describe_outputs(const RetrievalData& data);

void describe_scan(Summary& summary, const RetrievalData& data);
void describe_method(Summary& summary, const RetrievalData& data, Extent padded);
void describe_pixels(Summary& summary, const kernels::Tally& tally);
void describe_pattern_method(Summary& summary, const RetrievalData& data);
void describe_patterns(Summary& summary, const RetrievalData& data, const std::vector<FrameReport>& frames);
/// The flats' components, the shifts and the fits, of the frames that this process has made.
void describe_findings(Summary& summary, const RetrievalData& data, const RetrievalReport& report);
/// The method, the pixels and the range.
void describe_retrieval(Summary& summary, const RetrievalData& data, Extent padded,
                        const kernels::Tally& tally);

Summary retrieve_live(RetrievalRequest retrieval, const Path& output, const LiveRequest& live, Job& job);

}  // namespace phaseline::app
