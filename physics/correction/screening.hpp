// Finds the flats or darks that disagree with their fellows: a closed shutter, a lost beam, a light left on.
#pragma once

#include "core/frames.hpp"

namespace phaseline {

/// A frame, reduced to a few blocks.
struct CoarseFrame {
  static constexpr int blocks_a_side = 4;

  /// The mean of each block, and how far noise may have moved it.
  std::vector<double> means;
  std::vector<double> errors;
  bool is_saturated = false;

  [[nodiscard]] double level() const;
  /// To (frame - dark) · factor.
  void correct(double dark, double factor);
};

std::vector<CoarseFrame> coarse_frames(const FrameSource& source, int threads);

/// Of the levels.
double median_level(const std::vector<CoarseFrame>& frames);

/// The frames that are further from the median frame than `scale` times a few percent, and far further than
/// is usual among them. They are always a minority.
std::vector<bool> find_outliers(const std::vector<CoarseFrame>& frames, double scale);

}  // namespace phaseline
