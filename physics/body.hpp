// The things in the beam.
#pragma once

#include <array>
#include <optional>
#include <variant>

#include "core/image.hpp"
#include "core/units.hpp"

namespace phaseline {

/// x runs along columns, y along rows, z along the beam.
struct Point {
  Length x;
  Length y;
  Length z;
};

/// Right-handed, about an axis of any length.
struct Rotation {
  std::array<double, 3> axis{0, 0, 1};
  Angle angle;
};

struct Sphere {
  Length radius;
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

/// A thin sheet, centred on its origin. It is interpolated between the centres of its pixels and zero outside them.
struct ThicknessMap {
  /// One float64 frame on the host.
  Image thickness_um;
  Lengths pixel_size;
};

using Shape = std::variant<Sphere, Cylinder, Box, ThicknessMap>;

/// A shape turned about its own origin and then moved to `position`. Bodies that overlap add.
struct Body {
  Shape shape;
  /// An index into the experiment's materials.
  int material = 0;
  Point position = {};
  Rotation rotation = {};
};

}  // namespace phaseline
