// Bodies broken into the solids that the kernels know, in micrometres. Internal, since it needs Eigen.
#pragma once

#include <Eigen/Geometry>

#include "physics/bodies/body.hpp"
#include "physics/bodies/placed_solid.hpp"

namespace phaseline {

namespace solids = kernels::solids;
using solids::in_um;
using Part = solids::Outlined<solids::Form>;

inline Eigen::Vector3d to_eigen(kernels::Vector v) { return {v.x, v.y, v.z}; }
inline kernels::Vector plain(const Eigen::Vector3d& v) { return {v.x(), v.y(), v.z()}; }

/// A mesh or a volume gives one part, which only has its outline. Throws InputError for a size that is not
/// positive.
std::vector<Part> parts_of(const Shape& shape);

inline std::array<kernels::Vector, 3> rows_of(const Eigen::Matrix3d& m) {
  return {plain(m.row(0)), plain(m.row(1)), plain(m.row(2))};
}

/// A part as the kernels take it, given its body's transform.
kernels::PlacedSolid place(const Part& part, const Eigen::Isometry3d& transform);

Eigen::Isometry3d transform_of(const Pose& pose);
/// From the body's coordinates to the beam's, with the stage's poses around its own.
Eigen::Isometry3d transform_of(const Body& body, Time time, const std::vector<Pose>& stage);

/// A box around the parts in the beam's coordinates, with endless sides cut at `limit`.
Eigen::AlignedBox3d placed_bounds(std::span<const Part> parts, const Eigen::Isometry3d& transform,
                                  double limit);

}  // namespace phaseline
