#pragma once

#include <cstdint>
#include <limits>

namespace phaseline::kernels {

/// From the mean number of quanta in a pixel, photons or electrons, to the stored value.
struct Readout {
  bool noisy = false;
  bool rounds = false;
  double dark_quanta = 0;
  double read_noise = 0;
  double full_well = std::numeric_limits<double>::infinity();
  double gain = 1;
  double offset = 0;
  double largest = std::numeric_limits<double>::infinity();
  /// The fixed pattern.
  double gain_variation = 0;
  double dead_fraction = 0;
  std::uint64_t pattern_seed = 0;
};

}  // namespace phaseline::kernels
