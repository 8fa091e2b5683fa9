// Bodies broken into the solids that the kernels know, in micrometres. Internal, since it needs Eigen.
#pragma once

#include <Eigen/Geometry>

#include "physics/bodies/body.hpp"
#include "physics/bodies/solids.hpp"

namespace phaseline {

namespace solids = kernels::solids;
using solids::in_um;
using Part = solids::Outlined<solids::Form>;

inline Eigen::Vector3d to_eigen(kernels::Vector v) { return {v.x, v.y, v.z}; }
inline kernels::Vector plain(const Eigen::Vector3d& v) { return {v.x(), v.y(), v.z()}; }

/// A mesh gives one part, which only has its box. Throws InputError for a size that is not positive.
std::vector<Part> parts_of(const Shape& shape);

Eigen::Isometry3d transform_of(const Pose& pose);
/// From the body's coordinates to the beam's, with the stage's poses around its own.
Eigen::Isometry3d transform_of(const Body& body, Time time, const std::vector<Pose>& stage);

/// A box around the parts in the beam's coordinates, with endless sides cut at `limit`.
Eigen::AlignedBox3d placed_bounds(std::span<const Part> parts, const Eigen::Isometry3d& transform,
                                  double limit);

}  // namespace phaseline
