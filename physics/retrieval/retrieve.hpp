// Phase retrieval, from frames to frames.
#pragma once

#include <set>

#include "core/runtime/workers.hpp"
#include "physics/correction/levels.hpp"
#include "physics/retrieval/retriever.hpp"

namespace phaseline {

/// The numbers of projections that a user should hear of.
struct OddFrames {
  std::set<int> saturated;
  std::set<int> blank;
};

struct RetrievalReport {
  kernels::Tally tally;
  /// The frames made by this run, which leaves out those that the sink had.
  int frames_made = 0;
  bool fused = false;
  OddFrames odd_frames = {};
  /// In the order of the frames; a method may leave some out.
  std::vector<FrameReport> frames = {};
  /// The most that were fitted for any input.
  int flat_components = 0;
};

/// Retrieves every image that the sink does not have yet, from one source for each distance. They are
/// numbered group by group, and within a group by output.
RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections, FrameSink& sink,
                         const RunOptions& options = {});

/// Queues work on image number `index`, which lies on that queue until the work is done. Threads may call it
/// at the same time.
using ImageConsumer = std::function<void(Backend& queue, int index, const Image& image)>;

/// The same for results that stay on the back end.
RetrievalReport retrieve(Backend& backend, const RetrievalPlan& plan,
                         const std::vector<SharedSource>& projections,
                         const std::function<bool(int index)>& is_wanted, const ImageConsumer& consume,
                         const RunOptions& options = {});

/// A stack of corrected radiographs on the host, in one call. The result is on the host too.
Image retrieve(Backend& backend, const Retrieval& retrieval, const Image& radiographs);

/// What to tell the user of frames that did not get the method asked for.
std::vector<std::string> advice_on(const kernels::Tally& tally);
/// Of results that the host cannot hold.
std::vector<std::string> advice_on(const Retrieval& retrieval, kernels::Range results);
std::vector<std::string> advice_on(const OddFrames& odd, const FrameSource& projections);

}  // namespace phaseline
