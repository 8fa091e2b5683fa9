// The length of a ray inside a body. Lengths are micrometres, in double whatever the precision of the images.
#pragma once

#include <array>
#include <limits>

#include "core/kernels/portable.hpp"
#include "core/shape.hpp"

namespace phaseline::kernels {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Vector {
  double x;
  double y;
  double z;
};

PHASELINE_HD double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/// The points origin + t · direction.
struct Ray {
  Vector origin;
  Vector direction;

  [[nodiscard]] PHASELINE_HD Vector at(double t) const {
    return {origin.x + t * direction.x, origin.y + t * direction.y, origin.z + t * direction.z};
  }
};

/// A stretch of a ray's parameter.
struct Span {
  double enter = -infinity;
  double leave = infinity;

  [[nodiscard]] PHASELINE_HD double length() const { return leave > enter ? leave - enter : 0; }
  [[nodiscard]] PHASELINE_HD Span within(Span other) const {
    return {enter > other.enter ? enter : other.enter, leave < other.leave ? leave : other.leave};
  }
};

/// Where |origin + t · direction| < 1.
PHASELINE_HD Span inside_unit_ball(const Ray& ray) {
  const double speed2 = dot(ray.direction, ray.direction);
  if (speed2 == 0) return dot(ray.origin, ray.origin) < 1 ? Span{} : Span{0, 0};
  // From the closest point, which unlike the quadratic formula does not cancel for a small, distant body.
  const double inverse_speed2 = 1 / speed2;
  const double closest = -dot(ray.origin, ray.direction) * inverse_speed2;
  const Vector miss = ray.at(closest);
  const double depth2 = 1 - dot(miss, miss);
  if (depth2 <= 0) return {0, 0};
  const double half = std::sqrt(depth2 * inverse_speed2);
  return {closest - half, closest + half};
}

/// Where -1 ≤ origin + t · direction < 1. Half open, so that bodies that touch neither overlap nor leave a gap.
PHASELINE_HD Span inside_unit_slab(double origin, double direction) {
  if (direction == 0) return origin >= -1 && origin < 1 ? Span{} : Span{0, 0};
  const double middle = -origin / direction;
  const double half = 1 / std::abs(direction);
  return {middle - half, middle + half};
}

/// A body in its own coordinates, scaled so that most shapes need no parameters.
struct Solid {
  enum class Kind {
    ball,      ///< radius 1
    cylinder,  ///< radius 1, from y = -1 to 1; an endless one has a zero row for y
    box,       ///< from -1 to 1
    map,       ///< a sheet at z = 0, in the pixels of `values`
  };

  Kind kind;
  std::array<Vector, 3> rows;  ///< own coordinates = rows · (point - position)
  Vector position;
  const double* values;
  Extent extent;

  [[nodiscard]] PHASELINE_HD Vector turned(Vector v) const { return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)}; }

  /// The map at a point, interpolated between the centres of its pixels; zero outside it.
  [[nodiscard]] PHASELINE_HD double sample(double x, double y) const {
    if (!(x >= 0 && y >= 0 && x < extent.width && y < extent.height)) return 0;
    x = clamp(x - 0.5, 0.0, extent.width - 1.0);
    y = clamp(y - 0.5, 0.0, extent.height - 1.0);
    const int left = static_cast<int>(x);
    const int top = static_cast<int>(y);
    const auto along_row = [&](int row) {
      const double* pixel = values + extent.index(left, row);
      return x > left ? pixel[0] + (x - left) * (pixel[1] - pixel[0]) : pixel[0];
    };
    const double upper = along_row(top);
    return y > top ? upper + (y - top) * (along_row(top + 1) - upper) : upper;
  }

  /// How far the ray's parameter advances inside the body.
  [[nodiscard]] PHASELINE_HD double chord(const Ray& world) const {
    const Vector o = turned({world.origin.x - position.x, world.origin.y - position.y, world.origin.z - position.z});
    const Vector d = turned(world.direction);
    switch (kind) {
      case Kind::ball: return inside_unit_ball({o, d}).length();
      case Kind::cylinder:
        return inside_unit_ball({{o.x, 0, o.z}, {d.x, 0, d.z}}).within(inside_unit_slab(o.y, d.y)).length();
      case Kind::box:
        return inside_unit_slab(o.x, d.x).within(inside_unit_slab(o.y, d.y)).within(inside_unit_slab(o.z, d.z)).length();
      default: {
        if (d.z == 0) return 0;
        const Vector hit = Ray{o, d}.at(-o.z / d.z);
        return sample(hit.x, hit.y) / std::abs(d.z);
      }
    }
  }
};

}  // namespace phaseline::kernels
