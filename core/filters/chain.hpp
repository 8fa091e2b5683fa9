// Steps that follow each other on the back end.
#pragma once

#include <functional>

#include "core/filters/steps.hpp"
#include "core/frames.hpp"
#include "core/runtime/progress.hpp"

namespace phaseline {

struct Chain {
  std::vector<Step> steps;
  /// By default the precision's. An integer type is rounded to, with ties to even, and saturates.
  std::optional<PixelType> output_type = {};
  /// Raised to double for an output type that needs it.
  Precision precision = Precision::float32;

  /// These throw InputError if a step does not fit such frames.
  [[nodiscard]] Planes planes_after(const FrameFormat& input) const;
  [[nodiscard]] FrameFormat output_format(const FrameFormat& input) const;
};

/// A chain with its tables and scratch memory, for frames of one format.
class FilterChain {
 public:
  FilterChain(Backend& backend, const Chain& chain, const FrameFormat& input);

  [[nodiscard]] const FrameFormat& input_format() const { return input_; }
  [[nodiscard]] const FrameFormat& output_format() const { return output_; }
  /// Any number of frames, on the back end, with their channels side by side.
  void run(const Image& in, const Image& out, Timings* timings = nullptr);
  /// Counts the pixels that saturated. Waits for the back end.
  [[nodiscard]] kernels::Tally tally() const { return tally_.read(); }

 private:
  struct Link {
    std::string name;
    std::function<void(const Image& in, const Image& out)> run;
    /// Empty for the last, which writes to the output.
    Image result;
  };

  Backend* backend_;
  FrameFormat input_;
  FrameFormat output_;
  DeviceTally tally_;
  std::vector<Link> links_;
  Image aligned_input_;
  Image aligned_output_;
};

/// Grey frames from the host or the back end, in one call. The result is on the back end.
Image filter(Backend& backend, const Image& frames, const std::vector<Step>& steps);

}  // namespace phaseline
