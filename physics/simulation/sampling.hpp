// The grid that an experiment is simulated on.
#pragma once

#include "physics/bodies/projector.hpp"
#include "physics/simulation/beam.hpp"
#include "physics/simulation/coherence.hpp"

namespace phaseline {

/// Each tile of the detector has a grid of samples around it:
///
///   | propagation margin | blur margin | the tile's pixels | blur margin | propagation margin |
///                        |<------------------- window ------------------>|
struct Sampling {
  /// The greater of the two in `per_pixel`.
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
  /// Standard deviations in samples. The source's is zero unless it is a plain blur.
  std::array<double, 2> source_sigma{};
  std::array<double, 2> psf_sigma{};
  /// From rim_error().
  double expected_error = 0;
  /// What one worker needs.
  std::size_t bytes = 0;
  /// The samples of a pixel.
  Extent per_pixel{1, 1};
  /// True if the memory made the tiles smaller than the fastest.
  bool is_squeezed = false;
  /// Of a band of the detector: by how many rows its middle lies below the beam's axis.
  double rows_off_axis = 0;

  /// The tiles' first pixels.
  [[nodiscard]] std::vector<Offset> tiles() const;
  [[nodiscard]] SampleGrid grid_of(Offset tile_origin) const;
  /// Where a tile's pixels start in its grid.
  [[nodiscard]] Offset first_sample() const {
    return {window.origin.x + blur_margin.x, window.origin.y + blur_margin.y};
  }
  /// The samples of so many pixels.
  [[nodiscard]] Extent samples_of(Extent pixels) const {
    return {pixels.width * per_pixel.width, pixels.height * per_pixel.height};
  }
};

/// Only the size of the tiles depends on `memory`. Throws MemoryError if none fits.
Sampling choose_sampling(const Experiment& experiment, const Beam& beam, const Coherence& coherence,
                         std::size_t memory);

}  // namespace phaseline
