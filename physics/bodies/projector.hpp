// Projects bodies to maps of thickness.
#pragma once

#include "core/backend.hpp"
#include "physics/bodies/body.hpp"

namespace phaseline {

/// Samples across the beam in the plane z = 0, one at the centre of each pixel.
struct SampleGrid {
  Extent extent;
  Lengths step;
  /// Where the optical axis crosses it, in samples from its corner.
  double axis_x = 0;
  double axis_y = 0;

  static SampleGrid centred(Extent extent, Lengths step) {
    return {extent, step, extent.width / 2.0, extent.height / 2.0};
  }
};

struct DepthRange {
  Length from;
  Length to;
};

/// A body, and the poses of the stage that it stands on, from the inside out.
struct Staged {
  int body;
  const std::vector<Pose>* stage = nullptr;
};

/// One look at some of the bodies.
struct View {
  SampleGrid grid;
  /// A body's host must come before it.
  std::vector<Staged> bodies;
  Time time = {};
  /// Rays diverge from this far before z = 0; without it they are parallel.
  std::optional<Length> source_distance = {};
  /// Only what lies between these values of z.
  std::optional<DepthRange> slab = {};
  /// The samples of one detector pixel, over which those of gratings are staggered.
  Region staggered_pixel = {{}, {1, 1}};
};

class Projector {
 public:
  /// Uploads what the bodies hold. They must outlive it.
  Projector(Backend& backend, const std::vector<Body>& bodies, int materials);
  ~Projector();

  /// Fills a frame for each material with micrometres.
  void run(const View& view, const Image& thickness);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

/// All bodies, at rest, in one call. The result is on the back end.
Image project(Backend& backend, const std::vector<Body>& bodies, int materials, const SampleGrid& grid,
              Precision precision = Precision::float32, std::optional<Length> source_distance = {});

}  // namespace phaseline
