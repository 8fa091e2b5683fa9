// Whether the gratings of an experiment fit together.
#pragma once

#include "physics/simulation/gratings/fringes.hpp"

namespace phaseline {

struct GratingReview {
  /// Along the beam.
  std::vector<RegularGrating> gratings;
  /// Those that are not there are -1. Only the one that makes the fringes must be.
  int source_grating = -1;
  int splitter = 0;
  int analyser = -1;
  /// The splitter's design energy, or else the beam's mean.
  Energy energy;
  /// False if the splitter works by its shadow.
  bool shifts_phase = false;
  /// The first few behind the splitter, where its fringes are strongest. A cone may have none.
  std::vector<Length> talbot_distances = {};
  /// The periods that match the splitter's, in the plane of the analyser or of the detector, and in that of
  /// the source grating or of the source.
  Length analyser_period = {};
  std::optional<Length> source_grating_period = {};
  Sensing sensing = {};
  std::vector<std::string> advice = {};
};

/// Empty if it has no regular grating.
std::optional<GratingReview> review_gratings(const Experiment& experiment);

}  // namespace phaseline
