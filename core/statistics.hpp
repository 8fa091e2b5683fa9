// Measures of one floating-point frame on the back end.
#pragma once

#include "core/backend.hpp"

namespace phaseline {

/// The median size of a Gaussian's values, over their standard deviation.
inline constexpr double median_over_sigma = 0.6745;

/// Where the parabola through three evenly spaced values peaks, in steps from the middle one.
inline double parabola_top(double before, double middle, double after) {
  return (after - before) / (2 * (2 * middle - before - after));
}

struct Census {
  double sum = 0;
  bool is_finite = true;
  bool has_negatives = false;
};

Census census_of(Backend& backend, const Image& frame);

/// The standard deviation of the pixels of all frames.
double contrast_of(Backend& backend, const Image& frames);

/// The standard deviation of the frame's white noise, which edges and outliers hardly change.
double noise_level(Backend& backend, const Image& frame);

}  // namespace phaseline
