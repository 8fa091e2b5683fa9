#include "physics/bodies/parts.hpp"

#include "core/error.hpp"

namespace phaseline {
namespace {

using Eigen::Vector3d;
using kernels::Vector;
using solids::point_in_um;
using Parts = std::vector<Part>;

template <class Form>
Part part_of(const solids::Outlined<Form>& solid) {
  return {solid.form, solid.outline};
}

Parts split_up(const auto& plain_shape) { return {part_of(solids::solid_of(plain_shape))}; }

Parts split_up(const Spheres& spheres) {
  Parts parts;
  parts.reserve(spheres.balls.size());
  for (const Ball& ball : spheres.balls)
    parts.push_back(part_of(solids::solid_of(Sphere{ball.radius}, point_in_um(ball.centre))));
  return parts;
}

Parts split_up(const Metaballs& metaballs) {
  Parts parts;
  for (const Ball& ball : metaballs.balls) {
    const double radius = in_um(ball.radius);
    solids::Outline outline =
        solids::round_outline(2 * Vector{radius, radius, radius}, point_in_um(ball.centre));
    // Its field reaches twice as far as its surface, and a small one melts into its neighbours.
    outline.rim = {outline.rim.radius / 2, outline.rim.length / 2};
    outline.coarsest_step = kernels::infinity;
    parts.push_back({solids::Metaball{0, 0.5 / radius}, outline});
  }
  return parts;
}

/// Of pixels or voxels, whose own coordinates start at a corner.
solids::Outline sampled_outline(Extent extent, int depth, Vector step) {
  const Vector half = 0.5 * Vector{step.x * extent.width, step.y * extent.height, step.z * depth};
  return {.scale = step,
          .origin = -1 * half,
          .half_size = half,
          .coarsest_step = std::min(step.x, step.y),
          .feature = 2 * (depth > 0 ? step : Vector{step.x, step.y, 0})};
}

Parts split_up(const Voxels& voxels) {
  const Image& values = voxels.values();
  values.require(Memory::host, values.extent(), voxels.is_graded() ? PixelType::float32 : PixelType::uint16);
  return {{solids::Box{}, sampled_outline(values.extent(), values.frames(), point_in_um(voxels.voxel_size))}};
}

Parts split_up(const ThicknessMap& map) {
  const Image& thickness = map.thickness_um;
  thickness.require(Memory::host, thickness.extent(), PixelType::float64);
  return {{solids::ThicknessMap{thickness.data<double>(), thickness.extent()},
           sampled_outline(thickness.extent(), 0, {in_um(map.pixel_size.x), in_um(map.pixel_size.y), 1})}};
}

Parts split_up(const Mesh& mesh) {
  const Vector3d low(mesh.bounds()[0].data());
  const Vector3d high(mesh.bounds()[1].data());
  return {{solids::Box{},
           {.scale = {1, 1, 1},
            .half_size = plain((high - low) / 2),
            .centre = plain((low + high) / 2),
            .has_straight_edges = true}}};
}

}  // namespace

double kernels::solids::require_positive(double value, const char* what) {
  require(value > 0, what, " must be positive");
  return value;
}

std::vector<Part> parts_of(const Shape& shape) {
  Parts parts = std::visit([](const auto& one) { return split_up(one); }, shape);
  for (const Part& part : parts) {
    for (const double side : to_eigen(part.outline.scale)) solids::require_positive(side, "a body's size");
  }
  return parts;
}

kernels::PlacedSolid place(const Part& part, const Eigen::Isometry3d& transform) {
  kernels::PlacedSolid solid{plain(transform * to_eigen(part.outline.origin)), part.form, {}};
  if (!std::holds_alternative<solids::Sphere>(part.form))
    solid.rows =
        rows_of(to_eigen(part.outline.scale).cwiseInverse().asDiagonal() * transform.linear().transpose());
  return solid;
}

Eigen::Isometry3d transform_of(const Pose& pose) {
  const Vector3d axis(pose.rotation.axis.data());
  require(axis.norm() > 0, "the axis of a rotation must not be zero");
  return Eigen::Translation3d(to_eigen(point_in_um(pose.position))) *
         Eigen::AngleAxisd(pose.rotation.angle.value(), axis.normalized());
}

Eigen::Isometry3d transform_of(const Body& body, Time time, const std::vector<Pose>& stage) {
  Eigen::Isometry3d transform = Eigen::Isometry3d::Identity();
  for (const Placement& placement : body.placements) transform = transform_of(placement.at(time)) * transform;
  for (const Pose& pose : stage) transform = transform_of(pose) * transform;
  // A right angle must be exact: a face at 1e-16 rad to the beam would cut rays that graze it.
  transform.linear() =
      transform.linear().unaryExpr([](double value) { return std::abs(value) < 1e-15 ? 0 : value; });
  return transform;
}

Eigen::AlignedBox3d placed_bounds(std::span<const Part> parts, const Eigen::Isometry3d& transform,
                                  double limit) {
  Eigen::AlignedBox3d all;
  for (const auto& [form, outline] : parts) {
    const Vector3d half = to_eigen(outline.half_size).unaryExpr([limit](double value) {
      return std::isinf(value) ? limit : value;
    });
    const Vector3d reach = outline.is_round
                               ? Vector3d((transform.linear() * half.asDiagonal()).rowwise().norm())
                               : Vector3d(transform.linear().cwiseAbs() * half);
    const Vector3d centre = transform * to_eigen(outline.centre);
    all.extend(Eigen::AlignedBox3d(centre - reach, centre + reach));
  }
  return all;
}

}  // namespace phaseline
