// Pixel kernels that project bodies.
#pragma once

#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"
#include "physics/bodies/metaballs.hpp"

namespace phaseline::kernels {

template <class Form>
concept Convex = requires(const Form form, Ray ray) {
  form.span(ray);
};
template <class Form>
concept Sheet = requires(const Form form) {
  form.thickness_at(0.0, 0.0);
};

/// A solid in the beam.
struct PlacedSolid {
  Vector position;
  solids::Form form;
  std::array<Vector, 3> rows;  ///< own coordinates = rows · (point - position); a sphere needs none

  template <class Form>
  [[nodiscard]] PHASELINE_HD const Form* as() const {
    return std::get_if<Form>(&form);
  }

  [[nodiscard]] PHASELINE_HD Ray own_ray(const Ray& world) const {
    const Ray moved{world.origin - position, world.direction};
    return as<solids::Sphere>() != nullptr ? moved : Ray{rows * moved.origin, rows * moved.direction};
  }

  /// Where a ray is inside it, if it is convex.
  [[nodiscard]] PHASELINE_HD Span span(const Ray& world) const {
    const Ray ray = own_ray(world);
    Span inside;
    visit([&]<class Form>(const Form& own) {
      if constexpr (Convex<Form>) inside = own.span(ray);
    });
    return inside;
  }

  /// How far the ray's parameter advances inside it, within `slab`.
  [[nodiscard]] PHASELINE_HD double chord(const Ray& world, Span slab) const {
    const Ray ray = own_ray(world);
    double length = 0;
    visit([&]<class Form>(const Form& own) {
      if constexpr (Convex<Form>) {
        length = own.span(ray).within(slab).length();
      } else if constexpr (Sheet<Form>) {
        const double crossing = -ray.origin.z / ray.direction.z;
        if (ray.direction.z == 0 || crossing < slab.enter || crossing >= slab.leave) return;
        const Vector hit = ray.at(crossing);
        length = own.thickness_at(hit.x, hit.y) / std::abs(ray.direction.z);
      } else {
        length = own.chord(ray, slab);
      }
    });
    return length;
  }

  /// In place of std::visit, which a GPU cannot run.
  template <class Body>
  PHASELINE_HD void visit(const Body& body) const {
    const auto held = static_cast<int>(form.index());
    unrolled<std::variant_size_v<solids::Form>>([&](auto index) {
      if (held == index) body(*std::get_if<index>(&form));
    });
  }
};

/// Meshes add up the depths at which rays leave and enter them, as integers so that order does not matter.
using FixedDepth = Tally::Count;
inline constexpr double fixed_per_um = 0x1p30;

/// A solid in the list of a tile.
struct TileEntry {
  int solid;
  /// For a solid that displaces the list's material: the host's solid if that is convex, else `unclipped`.
  int host;

  static constexpr int adds = -1;
  static constexpr int unclipped = -2;
};

/// The thickness of each material (one a frame) along each ray. A pixel visits only the solids listed for its
/// tile, and in a fixed order, so the cost follows the area that they cover and the result never varies.
template <class Real>
struct Project {
  static constexpr int tile = 32;

  RayGrid grid;
  const PlacedSolid* placed;
  Extent tiles;
  const int* list_starts;  ///< [material][tile], and the end of the last list
  const TileEntry* lists;
  FixedDepth* mesh_depths;  ///< null without meshes; left at zero for the next time
  Real* thickness;

  PHASELINE_HD void operator()(int x, int y, int material) const { column<1>(x, y, 0, material); }

  /// `Rows` pixels of one tile, `stride` rows apart, which share one walk through its list.
  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int material) const {
    const int* list = list_starts + tiles.index(x / tile, top / tile, material);
    const int begin = list[0];
    const int end = list[1];
    // Whole spheres in a parallel beam are most of what is projected, and need no ray.
    const bool simple_rays =
        grid.divergence == 0 && grid.slab.enter == -infinity && grid.slab.leave == infinity;
    const auto is_simple = [&](TileEntry entry) {
      return simple_rays && entry.host == TileEntry::adds &&
             placed[entry.solid].as<solids::Sphere>() != nullptr;
    };
    const Vector first = grid.ray(x, top).origin;
    const double row_step = stride * grid.step_y;
    std::array<Real, Rows> half_chords{};
    bool has_others = mesh_depths != nullptr;
    for (int i = begin; i < end; ++i) {
      if (!is_simple(lists[i])) {
        has_others = true;
        continue;
      }
      const PlacedSolid& sphere = placed[lists[i].solid];
      const Vector offset = first - sphere.position;
      const double radius = sphere.as<solids::Sphere>()->radius;
      const double across = radius * radius - offset.x * offset.x;
      unrolled<Rows>([&](int row) {
        const double dy = offset.y + row * row_step;
        const auto depth2 = static_cast<Real>(across - dy * dy);
        if (depth2 > 0) half_chords[row] += std::sqrt(depth2);
      });
    }
    unrolled<Rows>([&](int row) {
      const int y = top + row * stride;
      if (y < grid.extent.height) thickness[grid.extent.index(x, y, material)] = 2 * half_chords[row];
    });
    for (int row = 0; has_others && row < Rows && top + row * stride < grid.extent.height; ++row) {
      const int y = top + row * stride;
      const std::int64_t at = grid.extent.index(x, y, material);
      double sum = 0;
      if (mesh_depths != nullptr) {
        sum = static_cast<double>(static_cast<std::int64_t>(mesh_depths[at])) / fixed_per_um;
        mesh_depths[at] = 0;
      }
      for (int i = begin; i < end; ++i)
        sum += is_simple(lists[i]) ? 0 : general_chord(*this, x, y, i, begin, end);
      const Vector direction = grid.ray(x, y).direction;
      thickness[at] = static_cast<Real>(
          thickness[at] + (grid.divergence != 0 ? sum * std::sqrt(dot(direction, direction)) : sum));
    }
  }

  /// What entry i of the list from `begin` to `end` adds. The first of a run of metaballs speaks for all.
  PHASELINE_HD_COLD static double general_chord(const Project& self, int x, int y, int i, int begin,
                                                int end) {
    const Ray ray = self.grid.ray(x, y);
    const TileEntry entry = self.lists[i];
    const auto solid_at = [&](int index) -> const PlacedSolid& {
      return self.placed[self.lists[index].solid];
    };
    const PlacedSolid& solid = solid_at(i);
    const Span slab =
        entry.host >= 0 ? self.placed[entry.host].span(ray).within(self.grid.slab) : self.grid.slab;
    const double sign = entry.host == TileEntry::adds ? 1 : -1;
    const auto* metaball = solid.as<solids::Metaball>();
    if (metaball == nullptr) return sign * solid.chord(ray, slab);
    const auto in_run = [&](int index) {
      if (index < begin || index >= end || self.lists[index].host != entry.host) return false;
      const auto* other = solid_at(index).template as<solids::Metaball>();
      return other != nullptr && other->body == metaball->body;
    };
    if (in_run(i - 1)) return 0;
    int count = 1;
    while (in_run(i + count)) ++count;
    return sign *
           chord_of_metaballs([&](int k) -> const PlacedSolid& { return solid_at(i + k); }, count, ray, slab);
  }
};

/// Kernels over a list run on a grid this wide.
inline constexpr int list_width = 256;

/// A vertex as the grid sees it: in samples across the beam, and micrometres along it.
struct GridVertex {
  double x;
  double y;
  double z;
  double shrink;  ///< 1/magnification from z = 0 to the vertex
};

struct PlaceVertices {
  const Vector* vertices;
  int count;
  std::array<Vector, 3> rows;  ///< point = rows · vertex + position
  Vector position;
  RayGrid grid;
  GridVertex* out;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const int i = y * list_width + x;
    if (i >= count) return;
    const double z = dot(rows[2], vertices[i]) + position.z;
    const double shrink = 1 / (1 + z * grid.divergence);
    out[i] = {(dot(rows[0], vertices[i]) + position.x) * shrink / grid.step_x + grid.axis_x,
              (dot(rows[1], vertices[i]) + position.y) * shrink / grid.step_y + grid.axis_y, z, shrink};
  }
};

/// Adds each triangle's depth to the rays that cross it: plus where they leave the mesh, minus where they
/// enter. 2^lane_bits threads share the samples in a triangle's bounding box.
///
/// It is watertight. The side of an edge that a ray passes is an exact sign, the same for both its triangles;
/// and a ray through an edge or a vertex counts as moved by (ε, ε²), so it crosses the surface exactly once.
struct Rasterise {
  const GridVertex* vertices;
  const std::array<int, 3>* triangles;
  int count;
  int lane_bits;
  RayGrid grid;
  FixedDepth* added_to;
  FixedDepth* taken_from;  ///< the host's; may be null

  struct Side {
    double area;
    bool left;
  };

  /// Of the origin, relative to the edge from a to b. Kahan's difference of products has the exact sign.
  PHASELINE_HD static Side side_of(double ax, double ay, double bx, double by) {
    const double product = ay * bx;
    const double area = std::fma(ax, by, -product) + std::fma(-ay, bx, product);
    return {area, area != 0 ? area > 0 : (ay != by ? ay > by : bx > ax)};
  }

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const std::int64_t item = wide(y, list_width) + x;
    if (item >> lane_bits >= count) return;
    const std::array<int, 3> corners = triangles[item >> lane_bits];
    const GridVertex a = vertices[corners[0]];
    const GridVertex b = vertices[corners[1]];
    const GridVertex c = vertices[corners[2]];
    const auto first = [](double p, double q, double r, int size) {
      return static_cast<int>(clamp<double>(std::ceil(std::min(p, std::min(q, r))), 0, size));
    };
    const auto end = [](double p, double q, double r, int size) {
      return static_cast<int>(clamp<double>(std::floor(std::max(p, std::max(q, r))) + 1, 0, size));
    };
    const Offset origin{first(a.x, b.x, c.x, grid.extent.width), first(a.y, b.y, c.y, grid.extent.height)};
    const Extent box{end(a.x, b.x, c.x, grid.extent.width) - origin.x,
                     end(a.y, b.y, c.y, grid.extent.height) - origin.y};
    if (box.width <= 0) return;
    const int lanes = 1 << lane_bits;
    const auto lane = static_cast<int>(item & (lanes - 1));
    const Offset step{lanes % box.width, lanes / box.width};
    for (Offset cell{lane % box.width, lane / box.width}; cell.y < box.height;) {
      cross(a, b, c, origin.x + cell.x, origin.y + cell.y);
      cell = {cell.x + step.x, cell.y + step.y};
      if (cell.x >= box.width) cell = {cell.x - box.width, cell.y + 1};
    }
  }

  PHASELINE_HD void cross(const GridVertex& a, const GridVertex& b, const GridVertex& c, int x, int y) const {
    const Side opposite_a = side_of(b.x - x, b.y - y, c.x - x, c.y - y);
    const Side opposite_b = side_of(c.x - x, c.y - y, a.x - x, a.y - y);
    if (opposite_a.left != opposite_b.left) return;
    const Side opposite_c = side_of(a.x - x, a.y - y, b.x - x, b.y - y);
    const Vector weights{opposite_a.area * a.shrink, opposite_b.area * b.shrink, opposite_c.area * c.shrink};
    const double total = weights.x + weights.y + weights.z;
    if (opposite_c.left != opposite_a.left || total == 0) return;
    const double z = clamp(dot(weights, {a.z, b.z, c.z}) / total, grid.slab.enter, grid.slab.leave);
    const auto depth = static_cast<FixedDepth>(
        static_cast<std::int64_t>(std::rint((opposite_a.left ? z : -z) * fixed_per_um)));
    Tally::add(added_to[grid.extent.index(x, y)], depth);
    if (taken_from != nullptr) Tally::add(taken_from[grid.extent.index(x, y)], 0 - depth);
  }
};

using ProjectionKernels = InBothPrecisions<Project>::And<PlaceVertices, Rasterise>;
ProjectionKernels family_of(ProjectionKernels);

}  // namespace phaseline::kernels
