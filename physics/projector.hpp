// Projects bodies to maps of thickness.
#pragma once

#include <vector>

#include "core/backend.hpp"
#include "physics/body.hpp"

namespace phaseline {

/// Samples across the beam, one at the centre of each pixel.
struct SampleGrid {
  Extent extent;
  Lengths step;
  /// Where the optical axis crosses it, in samples from its corner.
  double axis_x = 0;
  double axis_y = 0;

  static SampleGrid centred(Extent extent, Lengths step) { return {extent, step, extent.width / 2.0, extent.height / 2.0}; }
};

class Projector {
 public:
  /// Throws InputError for a body with no size or no axis of rotation.
  Projector(Backend& backend, const std::vector<Body>& bodies, int materials, const SampleGrid& grid);

  /// Fills a frame for each material with micrometres.
  void run(const Image& thickness);

 private:
  Backend* backend_;
  SampleGrid grid_;
  int materials_;
  std::vector<Image> maps_;
  Image solids_;
  Image list_starts_;
  Image lists_;
};

}  // namespace phaseline
