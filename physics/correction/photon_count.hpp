// How many photons a scan's empty beam has in a pixel.
#pragma once

#include "core/frames.hpp"

namespace phaseline {

struct PhotonCount {
  /// The median of a flat, less the dark.
  double counts;
  /// As many as an ideal detector would need for the same noise. A camera's gain makes that differ from the
  /// counts; they are the same if the flats agree with that, or show no noise.
  double photons;
};

/// None without flats, or if those hold no counts.
std::optional<PhotonCount> count_photons(const Scan& scan);

}  // namespace phaseline
