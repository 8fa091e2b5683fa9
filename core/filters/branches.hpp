// Chains of image filters, from frames to frames.
#pragma once

#include "core/filters/chain.hpp"
#include "core/runtime/workers.hpp"

namespace phaseline {

/// One frame on the host, with its channels side by side.
struct Picture {
  Image pixels;
  int channels = 1;

  [[nodiscard]] FrameFormat format() const {
    return {{pixels.width() / channels, pixels.height()}, pixels.type(), channels};
  }
};

/// Several chains that branch from one input, on one queue. It prepares anew when the frames' format changes.
class Branches {
 public:
  /// The chains must outlive it.
  Branches(Backend& queue, const std::vector<Chain>& chains, Timings* timings)
      : queue_(&queue), chains_(&chains), timings_(timings) {}

  /// Host memory for a frame, from which run() reads fastest.
  Picture staging_for(const FrameFormat& format);
  /// One result for each chain, until the next call.
  const std::vector<Picture>& run(const Picture& input);
  [[nodiscard]] kernels::Tally tally() const;

 private:
  Backend* queue_;
  const std::vector<Chain>* chains_;
  Timings* timings_;
  Picture staging_;
  Image resident_input_;
  std::vector<FilterChain> prepared_;
  std::vector<Image> resident_results_;
  std::vector<Picture> results_;
  kernels::Tally earlier_;
};

/// Any number of threads may store at once, in any order.
class FilterSink {
 public:
  virtual ~FilterSink() = default;
  virtual void store(int index, const Picture& input, const std::vector<Picture>& results) = 0;
  [[nodiscard]] virtual bool has(int /*index*/) const { return false; }
};

/// Runs the frames of all sources, which may differ in format and are numbered through, through each chain.
kernels::Tally filter(Backend& backend, const std::vector<Chain>& chains,
                      const std::vector<SharedSource>& sources, FilterSink& sink,
                      const RunOptions& options = {});

}  // namespace phaseline
