// The length of a ray inside a body. Lengths are micrometres, in double whatever the precision of the images.
#pragma once

#include "core/kernels/extent.hpp"
#include "physics/bodies/rays.hpp"

namespace phaseline::kernels {

/// A body in its own coordinates, scaled so that most shapes need no parameters.
struct Solid {
  enum class Kind {
    sphere,    ///< of radius sizes[0] about `position`; it needs no `rows`
    ball,      ///< radius 1
    cylinder,  ///< radius 1, from y = -1 to 1; an endless one has a zero row for y
    box,       ///< from -1 to 1
    metaball,  ///< its field reaches to radius 1; it merges with the others of its `label`
    voxels,    ///< those of `data` (uint16) that equal `label`, each of size 1, from the origin
    // The rest are thin sheets at z = 0.
    map,       ///< in the pixels of `data` (double), from the origin
    grating,   ///< period 1 in x; sizes: thickness, duty cycle, half width, half height
    star,      ///< radius 1; sizes: thickness, spokes
    lens,      ///< aperture of radius 1; sizes: thickness on the axis, and more at the rim
    aperture,  ///< a hole from -1 to 1; sizes: thickness, and 1 if it is round
  };

  Vector position;
  std::array<double, 4> sizes;
  Kind kind;
  int label;
  std::array<Vector, 3> rows;  ///< own coordinates = rows · (point - position)
  const void* data;
  Extent extent;
  int depth;

  [[nodiscard]] PHASELINE_HD bool is_convex() const { return kind <= Kind::box; }

  [[nodiscard]] PHASELINE_HD Ray own_ray(const Ray& world) const {
    const auto turned = [&](Vector v) { return Vector{dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)}; };
    return {turned(world.origin - position), turned(world.direction)};
  }

  /// Where a ray is inside a convex solid.
  [[nodiscard]] PHASELINE_HD Span span(const Ray& world) const {
    if (kind == Kind::sphere) return inside_ball({world.origin - position, world.direction}, sizes[0]);
    const auto [o, d] = own_ray(world);
    if (kind == Kind::ball) return inside_ball({o, d}, 1);
    const Span along_y = inside_unit_slab(o.y, d.y);
    if (kind == Kind::cylinder) return inside_ball({{o.x, 0, o.z}, {d.x, 0, d.z}}, 1).within(along_y);
    return inside_unit_slab(o.x, d.x).within(along_y).within(inside_unit_slab(o.z, d.z));
  }

  /// How far the ray's parameter advances inside voxels or a sheet, within `slab`.
  [[nodiscard]] PHASELINE_HD double chord(const Ray& world, Span slab) const {
    const Ray ray = own_ray(world);
    if (kind == Kind::voxels) return chord_of_voxels(ray, slab);
    const double crossing = -ray.origin.z / ray.direction.z;
    if (ray.direction.z == 0 || crossing < slab.enter || crossing >= slab.leave) return 0;
    const Vector hit = ray.at(crossing);
    return sheet_thickness(hit.x, hit.y) / std::abs(ray.direction.z);
  }

  [[nodiscard]] PHASELINE_HD double sheet_thickness(double x, double y) const {
    // Centred on the origin, and half open.
    const auto in_bar = [](double periods, double duty) {
      return periods + duty / 2 - std::floor(periods + duty / 2) < duty;
    };
    const double radius2 = x * x + y * y;
    switch (kind) {
      case Kind::map: return sample_map(x, y);
      case Kind::grating:
        return std::abs(x) <= sizes[2] && std::abs(y) <= sizes[3] && in_bar(x, sizes[1]) ? sizes[0] : 0;
      case Kind::star:
        return radius2 < 1 && in_bar(std::atan2(y, x) / (2 * pi) * sizes[1], 0.5) ? sizes[0] : 0;
      case Kind::lens: return sizes[0] + sizes[1] * std::min(radius2, 1.0);
      default: return (sizes[1] == 1 ? radius2 < 1 : x >= -1 && x < 1 && y >= -1 && y < 1) ? 0 : sizes[0];
    }
  }

  /// Interpolated between the centres of the map's pixels; zero outside it.
  [[nodiscard]] PHASELINE_HD double sample_map(double x, double y) const {
    if (!(x >= 0 && y >= 0 && x < extent.width && y < extent.height)) return 0;
    x = clamp(x - 0.5, 0.0, extent.width - 1.0);
    y = clamp(y - 0.5, 0.0, extent.height - 1.0);
    const int left = static_cast<int>(x);
    const int top = static_cast<int>(y);
    const auto along_row = [&](int row) {
      const double* pixel = static_cast<const double*>(data) + extent.index(left, row);
      return x > left ? pixel[0] + (x - left) * (pixel[1] - pixel[0]) : pixel[0];
    };
    const double upper = along_row(top);
    return y > top ? upper + (y - top) * (along_row(top + 1) - upper) : upper;
  }

  /// Steps from face to face (Amanatides and Woo), so the lengths are exact.
  [[nodiscard]] PHASELINE_HD double chord_of_voxels(const Ray& ray, Span slab) const {
    const std::array<double, 3> origin{ray.origin.x, ray.origin.y, ray.origin.z};
    const std::array<double, 3> direction{ray.direction.x, ray.direction.y, ray.direction.z};
    const std::array<int, 3> size{extent.width, extent.height, depth};
    unrolled<3>([&](int a) {
      slab = slab.within(inside_unit_slab(2 * origin[a] / size[a] - 1, 2 * direction[a] / size[a]));
    });
    if (slab.length() == 0) return 0;
    std::array<int, 3> cell{};
    std::array<double, 3> next_face{};
    std::array<double, 3> between_faces{};
    unrolled<3>([&](int a) {
      cell[a] =
          static_cast<int>(clamp(std::floor(origin[a] + slab.enter * direction[a]), 0.0, size[a] - 1.0));
      next_face[a] =
          direction[a] == 0 ? infinity : (cell[a] + (direction[a] > 0 ? 1 : 0) - origin[a]) / direction[a];
      between_faces[a] = 1 / std::abs(direction[a]);
    });
    double sum = 0;
    bool inside = true;
    for (double t = slab.enter; inside;) {
      const double until = std::min(std::min(next_face[0], next_face[1]), next_face[2]);
      if (static_cast<const std::uint16_t*>(data)[extent.index(cell[0], cell[1], cell[2])] == label)
        sum += Span{t, until}.within(slab).length();
      t = until;
      inside = t < slab.leave;
      unrolled<3>([&](int a) {
        if (next_face[a] != until) return;
        next_face[a] += between_faces[a];
        cell[a] += direction[a] > 0 ? 1 : -1;
        inside = inside && cell[a] >= 0 && cell[a] < size[a];
      });
    }
    return sum;
  }
};

}  // namespace phaseline::kernels
