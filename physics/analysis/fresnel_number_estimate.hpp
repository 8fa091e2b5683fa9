// The Fresnel number F of a hologram, from the rings of its power spectrum. A weak object's contrast vanishes
// where f², in cycles per pixel, is a whole multiple of F, so the spectrum is periodic in f².
#pragma once

#include "core/backend.hpp"

namespace phaseline {

struct FresnelNumberEstimate {
  /// The mean of log₁₀ of the power over each ring of frequencies.
  std::vector<double> squared_frequency;
  std::vector<double> log_power;
  /// Each Fresnel number that was tried, and how well its rings match: correlation · √(number of rings).
  std::vector<double> candidates;
  std::vector<double> scores;
  std::optional<double> fresnel_number;
  double rings = 0;
  /// Why there is no estimate.
  std::string doubt;
};

/// `aspect` is the pixel's height over its width; F is that of their geometric mean.
FresnelNumberEstimate estimate_fresnel_number(Backend& backend, const Image& hologram, double aspect = 1);

}  // namespace phaseline
