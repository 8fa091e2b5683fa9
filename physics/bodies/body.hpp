// The things in the beam.
#pragma once

#include <variant>

#include "core/image.hpp"
#include "physics/bodies/mesh.hpp"
#include "physics/bodies/motion.hpp"

namespace phaseline {

struct Sphere {
  Length radius;
};

struct Ellipsoid {
  Point radii;
};

/// Along y.
struct Cylinder {
  Length radius;
  /// Endless without it.
  std::optional<Length> length = {};
};

struct Box {
  Point size;
};

struct Ball {
  Point centre;
  Length radius;
};

/// Many spheres of one material, as pack_spheres() makes them.
struct Spheres {
  std::vector<Ball> balls;
};

/// Inside where Σ (4r² - s²)²/(9r⁴) ≥ 1, over the balls whose distance s is below 2r. Alone, each is a
/// sphere.
struct Metaballs {
  std::vector<Ball> balls;
};

/// The voxels of a volume that have one label. The volume is centred on its origin, with its frames along z.
struct Voxels {
  /// uint16 on the host.
  Image labels;
  Point voxel_size;
  int label = 1;
};

// The rest are thin: a ray takes their thickness where it crosses their plane z = 0.

/// Centred on its origin, interpolated between the centres of its pixels, and zero outside them.
struct ThicknessMap {
  /// One float64 frame on the host.
  Image thickness_um;
  Lengths pixel_size;
};

/// Bars along y, with one centred on the origin.
struct Grating {
  Length period;
  Length thickness;
  /// The share of a period that a bar takes.
  double duty_cycle = 0.5;
  /// Endless without it.
  std::optional<Lengths> size = {};
};

struct SiemensStar {
  Length radius;
  Length thickness;
  int spokes = 36;
};

/// `count` biconcave paraboloids, which focus at radius/(2 · count · δ). Beyond the aperture it is as thick
/// as its rim.
struct Lens {
  /// Of curvature, at the apex.
  Length radius;
  /// A diameter.
  Length aperture;
  int count = 1;
  /// What is left between the two apexes of each.
  Length web = {};
};

/// An endless plate with a rectangular or elliptical hole.
struct Aperture {
  Lengths opening;
  Length thickness;
  bool round = false;
};

using Shape = std::variant<Sphere, Ellipsoid, Cylinder, Box, Spheres, Metaballs, Voxels, Mesh, ThicknessMap,
                           Grating, SiemensStar, Lens, Aperture>;

/// Bodies that overlap add, unless one is inside the other.
struct Body {
  Shape shape;
  /// An index into the experiment's materials.
  int material = 0;
  /// Its own, and then those of the groups around it, from the inside out.
  std::vector<Placement> placements = {};
  /// The index of the body that it displaces.
  std::optional<int> inside = {};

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
