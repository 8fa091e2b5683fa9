// `filter` and `retrieve`, on frames as they arrive.
#pragma once

#include "apps/commands/filter/filter_job.hpp"
#include "apps/jobs/feeds.hpp"
#include "apps/scans/retrieval_data.hpp"

namespace phaseline::app {

struct LiveRequest {
  /// A folder to take frames from.
  Path watch;
  /// For the input "-": the frames' size and type.
  std::string raw;
  double settle_seconds = 0.1;
  /// It ends once no frame has come for this long, or after this many.
  std::optional<double> idle_seconds;
  std::optional<int> stop_after;
  /// Kept fresh. By default preview.png in the first output that is a folder.
  Path preview;
};

/// What is done to each frame.
class Processor {
 public:
  virtual ~Processor() = default;
  /// One result for each output, until the next call.
  virtual const std::vector<Picture>& run(const Picture& input) = 0;
  [[nodiscard]] virtual io::Description describe(std::size_t output, const LiveFrame& frame) const = 0;
  virtual void summarise(Summary& summary) const = 0;
};

struct LiveJob {
  Words inputs;
  /// Folders, or "-" for standard output.
  std::vector<Path> outputs;
  bool writes_png = false;
  /// Everything that bears on the results, by which --resume knows its own.
  std::string recipe;
  Processor* processor = nullptr;
  /// The flats, kernels and other files that it reads.
  std::vector<Path> files = {};
};

/// Runs until the feed ends, a limit is reached or the observer says stop; each of those is a success.
Summary run_live(const LiveJob& job, const LiveRequest& request, const JobOptions& options);

Summary run_live_filter(const FilterRequest& filter, const LiveRequest& request, const JobOptions& options);
Summary run_live_retrieve(RetrievalRequest retrieval, const Path& output, const LiveRequest& request,
                          const JobOptions& options);

}  // namespace phaseline::app
