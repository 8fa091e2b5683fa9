// What is done to a detector's frames to make transmissions of them.
#pragma once

#include "core/image.hpp"

namespace phaseline {

enum class Average { mean, median };

struct Corrections {
  Average average = Average::mean;
  /// False averages all flats, wherever in the scan they were taken.
  bool interpolate_flats = true;
  /// Pixels that are not zero here are filled from their neighbours.
  Image mask;
  /// So are those whose flat is below this fraction of the median around them.
  double dead_pixel_fraction = 0;
  /// A transmission that is further than this from the median around it is replaced by that median.
  std::optional<double> zinger_threshold;
  /// Each frame is divided by its mean over this region.
  std::optional<Region> empty_beam;
  /// How many principal components of the flats are fitted to each frame. With no number, those above the
  /// noise.
  std::optional<int> flat_components = 0;
};

}  // namespace phaseline
