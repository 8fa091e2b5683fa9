#include "physics/tomography/opposite_views.hpp"

#include <Eigen/Dense>
#include <algorithm>

namespace phaseline {
namespace {

constexpr double full_turn = 2 * kernels::pi;

class AngleIndex {
 public:
  AngleIndex(const std::vector<double>& angles, double step) : step_(step) {
    for (int i = 0; i < std::ssize(angles); ++i) sorted_.emplace_back(wrapped(angles[i], full_turn), i);
    std::ranges::sort(sorted_);
  }

  /// The least noisy weights that are exact for 1, θ and θ³. An even power is the same in the opposite view,
  /// and so moves no axis. Empty if the angle is more than two steps from any frame.
  [[nodiscard]] std::optional<Stencil> stencil_at(double angle) const {
    const int count = static_cast<int>(sorted_.size());
    const auto entry = [&](int i) { return sorted_[(i + count) % count]; };
    const auto distance = [&](int i) { return std::remainder(entry(i).first - angle, full_turn) / step_; };
    const std::pair place(wrapped(angle, full_turn), 0);
    auto after = static_cast<int>(std::ranges::lower_bound(sorted_, place) - sorted_.begin());
    int before = after - 1;
    Stencil stencil{};
    Eigen::Matrix<double, 3, Stencil::size> powers;
    for (int k = 0; k < Stencil::size; ++k) {
      const int nearest = std::abs(distance(before)) <= std::abs(distance(after)) ? before-- : after++;
      stencil.frames[k] = entry(nearest).second;
      powers.col(k) << 1, distance(nearest), std::pow(distance(nearest), 3);
    }
    if (std::abs(powers(1, 0)) > 2) return std::nullopt;
    const Eigen::Matrix3d normal = powers * powers.transpose() + 1e-9 * Eigen::Matrix3d::Identity();
    Eigen::Map<Eigen::Vector<float, Stencil::size>>(stencil.weights.data()) =
        (powers.transpose() * normal.inverse().col(0)).cast<float>();
    return stencil;
  }

 private:
  double step_;
  std::vector<std::pair<double, int>> sorted_;
};

/// The ray to the fan angle γ in the frame at θ belongs to the parallel view at θ - γ.
ParallelView view_from(double direction, const ScanGeometry& geometry, const AngleIndex& index) {
  ParallelView view;
  std::optional<Stencil> stencil;
  for (int x = 0; x < geometry.detector.width; ++x) {
    if (x == 0 || geometry.divergence != 0) stencil = index.stencil_at(direction + geometry.fan_angle(x));
    if (stencil) {
      view.stencils.push_back(*stencil);
    } else if (view.stencils.empty()) {
      view.first = x + 1;
    } else {
      break;
    }
  }
  return view;
}

}  // namespace

std::vector<std::array<ParallelView, 2>> opposite_views(const ScanGeometry& geometry, int most) {
  const Coverage turn(geometry.angles, full_turn);
  if (turn.directions < 2 * Stencil::size) return {};
  const AngleIndex index(geometry.angles, turn.step);
  // The directions of which the scan has the opposite too. For a half turn, that is its seam alone.
  const double span = turn.is_whole ? kernels::pi : turn.range - kernels::pi;
  const int count = std::clamp(static_cast<int>(span / turn.step / Stencil::size), 1, most);
  std::vector<std::array<ParallelView, 2>> pairs;
  for (int i = 0; i < count; ++i) {
    const double direction = turn.start + span * (i + 0.5) / count;
    const std::array pair{view_from(direction, geometry, index),
                          view_from(direction + kernels::pi, geometry, index)};
    if (!pair[0].stencils.empty() && !pair[1].stencils.empty()) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace phaseline
