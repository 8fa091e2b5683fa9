#pragma once

#include "apps/jobs/job.hpp"
#include "apps/settings/step_text.hpp"

namespace phaseline::app {

struct FilterRequest {
  struct Branch {
    Path output;
    Words steps = {};
  };

  Words inputs;
  /// Each starts from the input.
  std::vector<Branch> branches;
  /// Empty for floating point.
  std::string dtype = {};
  /// Empty; "nxtomo" or "dxchange" for an HDF5 file; or "tiff" or "png" for a folder.
  std::string format = {};
  /// If not empty, a picture of the first frame beside all its results.
  Path preview = {};
};

/// The branches of a request, and one more for each radius map.
struct FilterPlan {
  explicit FilterPlan(const FilterRequest& request, Precision precision);

  /// What the output of a branch records about itself, given what its input does.
  [[nodiscard]] io::Description describe(std::size_t branch, const FrameFormat& input,
                                         io::Description description) const;

  std::vector<Chain> chains;
  std::vector<Path> outputs;
  /// The steps of each as they were given, and the names of its outputs alone.
  Words recipes;
  Words names;
  std::vector<Path> files;
};

Summary run_filter(const FilterRequest& request, const JobOptions& options);

/// Warns of the pixels that an integer type could not hold, and counts them.
void describe_saturation(Summary& summary, const kernels::Tally& tally, const JobOptions& options);

}  // namespace phaseline::app
