// Where things are, and how that changes with time.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/units.hpp"

namespace phaseline {

/// Right-handed, about an axis of any length.
struct Rotation {
  std::array<double, 3> axis{0, 0, 1};
  Angle angle;
};

/// A turn about the origin, and then a move.
struct Pose {
  Point position = {};
  Rotation rotation = {};
};

/// How far a body has moved and turned from its pose at some time.
struct Waypoint {
  Time time;
  Point shift = {};
  Angle turn = {};
};

/// The natural cubic spline through waypoints, so uniform motion for two. It rests before and after them.
class Trajectory {
 public:
  /// Throws InputError unless there are at least two, in rising time.
  explicit Trajectory(const std::vector<Waypoint>& waypoints);

  /// The shift is added to the position, and the turn to the angle.
  [[nodiscard]] Pose applied_to(Pose pose, Time time) const;

 private:
  using State = std::array<double, 4>;

  std::vector<double> times_;
  std::vector<State> values_;
  std::vector<State> curvatures_;
};

struct Placement {
  Pose pose = {};
  std::optional<Trajectory> motion = {};

  [[nodiscard]] Pose at(Time time) const { return motion ? motion->applied_to(pose, time) : pose; }
};

}  // namespace phaseline
