// `filter` and `retrieve`, on frames as they arrive.
#pragma once

#include "apps/jobs/feeds.hpp"
#include "apps/jobs/job.hpp"

namespace phaseline::app {

struct LiveRequest {
  /// A folder to take frames from.
  Path watch;
  /// The size and type of frames that have no header. Each command has its own option for it.
  std::string raw;
  Time settle = 0.1 * units::s;
  /// It ends once no frame has come for this long, or after this many.
  std::optional<Time> idle_timeout;
  std::optional<int> stop_after;
  /// Kept fresh. By default preview.png in the first output that is a folder.
  Path preview;

  /// All but the preview, which each command describes.
  Options options();
  /// True if frames are to be taken as they come. It fails on what has no effect otherwise.
  [[nodiscard]] bool is_asked_for(const std::string& command, const Words& inputs, bool writes_raw,
                                  bool needs_live) const;
};

/// What is done to each frame.
class Processor {
 public:
  virtual ~Processor() = default;
  /// One result for each output, until the next call.
  virtual const std::vector<Picture>& run(const LiveFrame& frame) = 0;
  [[nodiscard]] virtual io::Description describe(std::size_t output, const LiveFrame& frame) const = 0;
  virtual void summarise(Summary& summary) const = 0;
};

struct LiveWork {
  Words inputs;
  /// Folders, or "-" for standard output.
  std::vector<Path> outputs;
  bool writes_png = false;
  /// Everything that bears on the results, by which --resume knows its own.
  std::string recipe;
  Processor* processor = nullptr;
  /// The flats, kernels and other files that it reads.
  std::vector<Path> files = {};
  /// For inputs that are files: those that serve as flats or darks, and the value of --layout.
  std::vector<Path> references = {};
  std::string layout = {};
};

/// Runs until the feed ends, a limit is reached or the observer says stop; each of those is a success.
Summary run_live(const LiveWork& work, const LiveRequest& request, const Job& job);

}  // namespace phaseline::app
