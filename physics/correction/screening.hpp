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

/// `beam` is the usual level of all flats of the scan. Each has had its dark taken off.
std::vector<bool> odd_flats(const std::vector<CoarseFrame>& flats, double beam);
/// `flat_level` is with the dark, and zero if there are no flats.
std::vector<bool> odd_darks(const std::vector<CoarseFrame>& darks, double flat_level);

}  // namespace phaseline
