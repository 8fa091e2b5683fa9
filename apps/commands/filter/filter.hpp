#pragma once

#include "apps/jobs/live_job.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "apps/settings/steps.hpp"

namespace phaseline::app {

struct FilterRequest {
  struct Branch {
    Path output;
    std::vector<Node> steps = {};
  };

  Words inputs;
  /// Lent in their place.
  SharedSource array;
  InputForm form;
  /// Each starts from the input.
  std::vector<Branch> branches;
  /// Empty for floating point.
  std::optional<PixelType> dtype;
  std::string dtype_name;
  /// Empty; "nxtomo" or "dxchange" for an HDF5 file; or "tiff" or "png" for a folder.
  std::string format;
  /// Its preview, if there is one, shows a frame beside all its results.
  LiveRequest live;
};

/// The branches of a request, and one more for each radius map.
struct FilterPlan {
  FilterPlan(const FilterRequest& request, Precision precision);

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

/// For values that no longer are what their input was.
void forget_quantity(io::Description& description);

Summary filter_live(const FilterRequest& filter, Job& job);

/// Warns of the pixels that an integer type could not hold, and counts them.
void describe_saturation(Summary& summary, const kernels::Tally& tally, const Job& job);

}  // namespace phaseline::app
