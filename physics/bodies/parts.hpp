// Bodies broken into the solids that the kernels know, in micrometres. Internal to physics, which keeps Eigen
// in here.
#pragma once

#include <Eigen/Geometry>

#include "physics/bodies/body.hpp"
#include "physics/bodies/solids.hpp"

namespace phaseline {

inline double in_um(Length length) { return in(length, units::um); }
inline Eigen::Vector3d in_um(const Point& point) { return {in_um(point.x), in_um(point.y), in_um(point.z)}; }

struct Part {
  /// Its `position` and `rows` are set when it is placed.
  kernels::Solid solid;
  /// Micrometres for each unit of the solid's own coordinates, and where their origin lies in the body.
  Eigen::Vector3d scale;
  Eigen::Vector3d origin;
  /// A box around it, in the body. Its sides may be infinite.
  Eigen::Vector3d centre;
  Eigen::Vector3d half_size;
};

/// A mesh gives one part, which only has its box. Throws InputError for a size that is not positive.
std::vector<Part> parts_of(const Shape& shape);

Eigen::Isometry3d transform_of(const Pose& pose);
/// From the body's coordinates to the beam's, with the stage's poses around its own.
Eigen::Isometry3d transform_of(const Body& body, Time time, const std::vector<Pose>& stage);

/// The part's box in the beam's coordinates, with endless sides cut at `limit`.
Eigen::AlignedBox3d placed_bounds(const Part& part, const Eigen::Isometry3d& transform, double limit);

}  // namespace phaseline
