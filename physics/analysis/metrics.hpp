// How good a retrieved thickness is. docs/validation.md defines each measure.
#pragma once

#include "core/backend.hpp"

namespace phaseline {

/// NaN where the truth gives a measure no meaning, as with no edge.
struct Metrics {
  double rmse_um;
  double bias_um;
  double ssim;
  double edge_width_px;
  double fringe;
  double cnr;
};

/// Of two frames on the back end.
double mean_squared_difference(Backend& backend, const Image& one, const Image& other);

/// What is known of one frame of ground truth, against which any number of results can be measured.
class GroundTruth {
 public:
  /// The mean profile across the edges, from outside to inside: its samples, and their distance in pixels.
  static constexpr int profile_samples = 129;
  static constexpr double profile_step = 0.25;

  GroundTruth(Backend& backend, const Image& truth_um);

  /// The thickness is on the back end, and has the truth's size and type.
  [[nodiscard]] Metrics measure(const Image& thickness_um);
  [[nodiscard]] bool is_level() const { return range_ == 0; }
  /// The pixel with the steepest edge.
  [[nodiscard]] Offset steepest() const { return steepest_; }

 private:
  void find_edges(const std::vector<double>& truth);
  [[nodiscard]] std::vector<double> edge_profile(const Image& image);
  [[nodiscard]] double similarity(const Image& image);

  Backend* backend_;
  Image truth_;
  double range_ = 0;
  /// Up to `background_` the truth counts as background, and from `object_` on as the object.
  double background_ = 0;
  double object_ = 0;
  double contrast_ = 0;
  Offset steepest_;
  Image edge_points_;
  Image edge_sums_;
  std::vector<double> true_profile_;
  Image moments_;
};

}  // namespace phaseline
