// The grid that an experiment is simulated on.
#pragma once

#include "physics/bodies/projector.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline {

/// Each tile of the detector has a grid of samples around it:
///
///   | propagation margin | blur margin | the tile's pixels | blur margin | propagation margin |
///                        |<------------------- window ------------------>|
struct Sampling {
  int supersampling = 1;
  int time_steps = 1;
  /// The size of a sample, in the plane z = 0.
  Lengths step;
  Extent detector;
  /// In detector pixels. All tiles have this size, so the last ones overlap their neighbours.
  Extent tile;
  Extent grid;
  Region window;
  /// Where the tile's pixels start in the window.
  Offset blur_margin;
  /// Standard deviations in samples.
  std::array<double, 2> source_sigma{};
  std::array<double, 2> psf_sigma{};
  /// From rim_error().
  double expected_error = 0;
  /// What one worker needs.
  std::size_t bytes = 0;

  /// The tiles' first pixels.
  [[nodiscard]] std::vector<Offset> tiles() const;
  [[nodiscard]] SampleGrid grid_of(Offset tile_origin) const;
};

/// Only the size of the tiles depends on `memory`. Throws MemoryError if none fits.
Sampling choose_sampling(const Experiment& experiment, const Beam& beam, std::size_t memory);

/// True if the wave has to be carried from plane to plane, so that the fused kernels cannot form the image.
bool needs_wave(const Experiment& experiment);

/// Where a plane lies for the equivalent plane wave: z/M(z) in a cone beam.
Length scaled_depth(const Experiment& experiment, Length z);

}  // namespace phaseline
