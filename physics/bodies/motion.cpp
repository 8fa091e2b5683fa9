#include "physics/bodies/motion.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace phaseline {

Trajectory::Trajectory(const std::vector<Waypoint>& waypoints) : curvatures_(waypoints.size()) {
  for (const Waypoint& point : waypoints) {
    require(times_.empty() || point.time.value() > times_.back(), "the times of a motion must rise");
    times_.push_back(point.time.value());
    values_.push_back(
        {point.shift.x.value(), point.shift.y.value(), point.shift.z.value(), point.turn.value()});
  }
  require(waypoints.size() >= 2, "a motion needs at least two waypoints");
  // The tridiagonal system for the second derivatives, which are zero at both ends.
  const std::size_t last = times_.size() - 1;
  std::vector<double> upper(last);
  for (std::size_t i = 1; i < last; ++i) {
    const double before = times_[i] - times_[i - 1];
    const double after = times_[i + 1] - times_[i];
    const double pivot = 2 * (before + after) - before * upper[i - 1];
    upper[i] = after / pivot;
    for (std::size_t k = 0; k < values_[i].size(); ++k) {
      const double bend =
          (values_[i + 1][k] - values_[i][k]) / after - (values_[i][k] - values_[i - 1][k]) / before;
      curvatures_[i][k] = (6 * bend - before * curvatures_[i - 1][k]) / pivot;
    }
  }
  for (std::size_t i = last - 1; i > 0; --i) {
    for (std::size_t k = 0; k < values_[i].size(); ++k) curvatures_[i][k] -= upper[i] * curvatures_[i + 1][k];
  }
}

Pose Trajectory::applied_to(Pose pose, Time time) const {
  const double t = std::clamp(time.value(), times_.front(), times_.back());
  const auto i = std::upper_bound(times_.begin(), times_.end() - 1, t) - times_.begin() - 1;
  const double step = times_[i + 1] - times_[i];
  const double b = (t - times_[i]) / step;
  const double a = 1 - b;
  const auto value = [&](std::size_t k) {
    return a * values_[i][k] + b * values_[i + 1][k] +
           ((a * a * a - a) * curvatures_[i][k] + (b * b * b - b) * curvatures_[i + 1][k]) * step * step / 6;
  };
  pose.position = {pose.position.x + value(0) * units::m, pose.position.y + value(1) * units::m,
                   pose.position.z + value(2) * units::m};
  pose.rotation.angle += value(3) * units::rad;
  return pose;
}

}  // namespace phaseline
