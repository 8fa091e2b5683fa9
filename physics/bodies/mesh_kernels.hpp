// Pixel kernels that project triangle meshes.
#pragma once

#include "core/kernels/family.hpp"
#include "core/kernels/tally.hpp"
#include "physics/bodies/rays.hpp"

namespace phaseline::kernels {

/// Meshes add up the depths at which rays leave and enter them, as integers so that order does not matter.
using FixedDepth = Tally::Count;
inline constexpr double fixed_per_um = 0x1p30;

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

using MeshKernels = Family<PlaceVertices, Rasterise>;
MeshKernels family_of(MeshKernels);

}  // namespace phaseline::kernels
