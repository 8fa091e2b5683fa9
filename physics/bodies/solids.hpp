// The shapes as the kernels see them. Lengths are micrometres, in double whatever the images' precision.
//
// A solid lives in its own coordinates, scaled so that it needs few fields, and offers one of
//
//   span(ray)           if it is convex: where the ray is inside it
//   thickness_at(x, y)  if it is a thin sheet at z = 0
//   chord(ray, slab)    otherwise: how far the ray's parameter advances inside it, within the slab
//
// solid_of() makes it from its description in shapes.hpp, and `Form` lists it.
#pragma once

#include <concepts>
#include <optional>
#include <variant>

#include "core/kernels/padding.hpp"
#include "physics/bodies/patterns.hpp"
#include "physics/bodies/rays.hpp"

// Only templates read these, so that nvcc need not parse Boost.Units.
namespace phaseline {
struct Sphere;
struct Ellipsoid;
struct Cylinder;
struct Box;
struct Grating;
struct SiemensStar;
struct Lens;
struct Aperture;
struct Membrane;
}  // namespace phaseline

namespace phaseline::kernels::solids {

double in_um(const auto& length) { return length.value() / 1e-6; }
Vector point_in_um(const auto& point) { return {in_um(point.x), in_um(point.y), in_um(point.z)}; }
/// Throws InputError, which names `what`, unless the value is positive.
double require_positive(double value, const char* what);

/// The curved edge of a shadow: the surface's radius of curvature there, and the length of the edge.
struct Rim {
  double radius = 0;
  double length = 0;
};

/// What the host knows of a solid, in the coordinates of its body.
struct Outline {
  /// Micrometres for each unit of the solid's own coordinates, and where their origin lies.
  Vector scale;
  Vector origin = {};
  /// A box around it. Its sides may be infinite.
  Vector half_size;
  Vector centre = {};
  /// True if the ellipsoid within that box holds it too.
  bool is_round = false;

  // The rest guides the automatic sampling.
  bool has_straight_edges = false;
  /// The largest step between samples that resolves it.
  double coarsest_step = infinity;
  /// The size of its finest feature, if that is not its box.
  std::optional<Vector> feature = {};
  /// True if that feature repeats along x, so that a grid that misses it shows false fringes.
  bool is_periodic = false;
  /// True if it repeats along y as well.
  bool is_crossed = false;
  /// True if it is the same all along y.
  bool is_extruded = false;
  /// True if its thickness changes only at walls, as long as it faces the beam.
  bool has_walls_only = false;
  Rim rim = {};
  /// Of a sheet: its greatest thickness, and the steepest slope that is meant to refract.
  std::optional<double> thickness = {};
  double slope = 0;
};

/// Across a radius.
inline constexpr int samples_per_feature = 8;
inline constexpr Vector endless_sheet{infinity, infinity, 0};

template <class Form>
struct Outlined {
  Form form;
  Outline outline;
};

inline Outline round_outline(Vector radii, Vector centre = {}) {
  const double mean = (radii.x + radii.y + radii.z) / 3;
  return {.scale = radii,
          .origin = centre,
          .half_size = radii,
          .centre = centre,
          .is_round = true,
          .coarsest_step = radii.x / samples_per_feature,
          .rim = {mean, 2 * pi * mean}};
}

inline Outline stencil_outline(Vector scale, Vector half_size, double thickness) {
  return {.scale = scale,
          .half_size = half_size,
          .has_straight_edges = true,
          .has_walls_only = true,
          .thickness = require_positive(thickness, "a body's thickness")};
}

/// The commonest solid, and so the only one that is neither scaled nor turned.
struct Sphere {
  double radius;

  [[nodiscard]] PHASELINE_HD Span span(const Ray& ray) const { return inside_ball(ray, radius); }
};

Outlined<Sphere> solid_of(const std::same_as<phaseline::Sphere> auto& sphere, Vector centre = {}) {
  const double radius = in_um(sphere.radius);
  return {{radius}, round_outline({radius, radius, radius}, centre)};
}

/// Of radius 1.
struct Ellipsoid {
  PHASELINE_HD static Span span(const Ray& ray) { return inside_ball(ray, 1); }
};

Outlined<Ellipsoid> solid_of(const std::same_as<phaseline::Ellipsoid> auto& ellipsoid) {
  return {{}, round_outline(point_in_um(ellipsoid.radii))};
}

/// Of radius 1, from y = -1 to 1. An endless one has an infinite scale along y.
struct Cylinder {
  PHASELINE_HD static Span span(const Ray& ray) {
    const auto [o, d] = ray;
    return inside_ball({{o.x, 0, o.z}, {d.x, 0, d.z}}, 1).within(inside_unit_slab(o.y, d.y));
  }
};

Outlined<Cylinder> solid_of(const std::same_as<phaseline::Cylinder> auto& cylinder) {
  const double radius = in_um(cylinder.radius);
  const double length = cylinder.length ? in_um(*cylinder.length) : infinity;
  const Vector half{radius, length / 2, radius};
  return {{},
          {.scale = half,
           .half_size = half,
           .coarsest_step = radius / samples_per_feature,
           .is_extruded = !cylinder.length,
           .rim = {radius, 2 * length}}};
}

/// From -1 to 1.
struct Box {
  PHASELINE_HD static Span span(const Ray& ray) {
    const auto [o, d] = ray;
    return inside_unit_slab(o.x, d.x).within(inside_unit_slab(o.y, d.y)).within(inside_unit_slab(o.z, d.z));
  }
};

Outlined<Box> solid_of(const std::same_as<phaseline::Box> auto& box) {
  const Vector half = 0.5 * point_in_um(box.size);
  return {{}, {.scale = half, .half_size = half, .has_straight_edges = true, .has_walls_only = true}};
}

/// Of period 1.
struct Grating {
  double thickness;
  double duty_cycle;
  double half_width;
  double half_height;
  GratingPattern pattern;
  bool is_inverse;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    const bool is_bar = is_covered(pattern, in_bar(x, duty_cycle), in_bar(y, duty_cycle));
    const double endless = is_bar != is_inverse ? thickness : 0;
    return std::abs(x) <= half_width && std::abs(y) <= half_height ? endless : 0;
  }
};

Outlined<Grating> solid_of(const std::same_as<phaseline::Grating> auto& grating) {
  const double period = in_um(grating.period);
  const double thickness = in_um(grating.thickness);
  const Vector half =
      grating.size ? Vector{in_um(grating.size->x) / 2, in_um(grating.size->y) / 2, 0} : endless_sheet;
  Outline outline = stencil_outline({period, period, 1}, half, thickness);
  const double narrowest = period * std::min(grating.duty_cycle, 1 - grating.duty_cycle);
  outline.is_periodic = narrowest > 0;
  outline.is_crossed = outline.is_periodic && grating.pattern != GratingPattern::lines;
  if (outline.is_periodic) outline.feature = {narrowest, outline.is_crossed ? narrowest : 2 * half.y, 0};
  outline.is_extruded = !grating.size && !outline.is_crossed;
  return {
      {thickness, grating.duty_cycle, half.x / period, half.y / period, grating.pattern, grating.is_inverse},
      outline};
}

/// Of radius 1.
struct SiemensStar {
  double thickness;
  int spokes;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    return x * x + y * y < 1 && in_bar(std::atan2(y, x) / (2 * pi) * spokes, 0.5) ? thickness : 0;
  }
};

Outlined<SiemensStar> solid_of(const std::same_as<phaseline::SiemensStar> auto& star) {
  const double radius = in_um(star.radius);
  const double thickness = in_um(star.thickness);
  return {{thickness, star.spokes}, stencil_outline({radius, radius, 1}, {radius, radius, 0}, thickness)};
}

/// With an aperture of radius 1.
struct Lens {
  double on_axis;
  double more_at_rim;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    return on_axis + more_at_rim * std::min(x * x + y * y, 1.0);
  }
};

Outlined<Lens> solid_of(const std::same_as<phaseline::Lens> auto& lens) {
  const double radius = require_positive(in_um(lens.radius), "a lens's radius");
  const double rim = in_um(lens.aperture) / 2;
  const Lens form{lens.count * in_um(lens.web), lens.count * rim * rim / radius};
  return {form,
          {.scale = {rim, rim, 1},
           .half_size = endless_sheet,
           .feature = Vector{2 * rim, 2 * rim, 0},
           .thickness = form.on_axis + form.more_at_rim,
           .slope = 2 * lens.count * rim / radius}};
}

/// With a hole from -1 to 1.
struct Aperture {
  double thickness;
  bool round;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    return (round ? x * x + y * y < 1 : x >= -1 && x < 1 && y >= -1 && y < 1) ? 0 : thickness;
  }
};

Outlined<Aperture> solid_of(const std::same_as<phaseline::Aperture> auto& aperture) {
  const Vector scale{in_um(aperture.opening.x) / 2, in_um(aperture.opening.y) / 2, 1};
  const double thickness = in_um(aperture.thickness);
  Outline outline = stencil_outline(scale, endless_sheet, thickness);
  outline.feature = {2 * scale.x, 2 * scale.y, 0};
  return {{thickness, aperture.round}, outline};
}

/// With cells of side 1.
struct Membrane {
  Grains grains;
  double cell;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    return cell * grains.thickness_at(x, y);
  }
};

Outlined<Membrane> solid_of(const std::same_as<phaseline::Membrane> auto& membrane) {
  const double grain = in_um(membrane.grain_size);
  const double cell = grain / Grains::mean_diameter;
  return {{{membrane.layers, static_cast<std::uint32_t>(membrane.seed)}, cell},
          {.scale = {cell, cell, 1},
           .half_size = endless_sheet,
           .feature = Vector{grain, grain, 0},
           .thickness = 2 * membrane.layers * Grains::mean_thickness * cell}};
}

// parts.cpp makes the next two, since their descriptions hold lists and images.

/// Its field reaches to radius 1, and merges with those of the others of its body: see metaballs.hpp.
struct Metaball {
  int body;
  /// It is scaled by this, and like a sphere not turned.
  double inverse_reach;

  /// Where it is alone.
  PHASELINE_HD static double chord(const Ray& ray, Span slab) {
    return inside_ball(ray, 0.5).within(slab).length();
  }
};

/// With pixels of size 1, from the origin.
struct ThicknessMap {
  const double* thickness;
  Extent extent;

  [[nodiscard]] PHASELINE_HD double thickness_at(double x, double y) const {
    const bool inside = x >= 0 && y >= 0 && x < extent.width && y < extent.height;
    return inside ? bilinear(thickness, extent, x - 0.5, y - 0.5) : 0;
  }
};

using Form = std::variant<Sphere, Ellipsoid, Cylinder, Box, Grating, SiemensStar, Lens, Aperture, Membrane,
                          Metaball, ThicknessMap>;

}  // namespace phaseline::kernels::solids
