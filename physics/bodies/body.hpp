// The things in the beam.
#pragma once

#include "physics/bodies/motion.hpp"
#include "physics/bodies/shapes.hpp"

namespace phaseline {

/// Bodies that overlap add, unless one is inside the other.
struct Body {
  Shape shape;
  /// An index into the experiment's materials.
  int material = 0;
  /// Its own, and then those of the groups around it, from the inside out.
  std::vector<Placement> placements = {};
  /// The index of the body that it displaces.
  std::optional<int> inside = {};
  /// Its own, if it has one, and those of the groups around it.
  std::vector<std::string> names = {};

  [[nodiscard]] bool moves() const {
    return std::ranges::any_of(placements,
                               [](const Placement& placement) { return placement.motion.has_value(); });
  }
};

struct PackingSpec {
  int count = 0;
  /// Radii are uniform between these.
  Length smallest_radius;
  Length largest_radius;
  /// The spheres lie wholly within it. A cylinder needs its length.
  std::variant<Box, Cylinder, Sphere> container;
  std::uint64_t seed = 1;
};

/// Drops spheres at random places, largest first, until each finds one that is free. That reaches about a
/// third of the volume; beyond it, this throws InputError.
Spheres pack_spheres(const PackingSpec& spec);

}  // namespace phaseline
