#include "physics/bodies/shells.hpp"

#include <map>

#include "physics/bodies/mesh_kernels.hpp"

namespace phaseline {
namespace {

/// A point on a shell, from which a ray runs along z.
struct Probe {
  Eigen::Vector3d point;
  int shell;
  /// For each other shell that the ray meets: whether it does so an odd number of times.
  std::map<int, bool> is_within = {};
  /// The other shells that the point lies on.
  std::vector<int> touches = {};
};

/// A few spread over each shell, since shells that merely overlap both count as material.
std::vector<Probe> probes_on(const TriangleMesh& mesh, const std::vector<std::vector<int>>& shells) {
  std::vector<Probe> probes;
  for (int shell = 0; shell < std::ssize(shells); ++shell) {
    for (std::size_t k = 0; k < shells[shell].size(); k += shells[shell].size() / 8 + 1) {
      const auto at = [&](int i) { return corner(mesh, mesh.triangles[shells[shell][k]], i); };
      probes.push_back({(at(0) + at(1) + at(2)) / 3, shell});
    }
  }
  return probes;
}

/// The probes by where they are across z, a few to a cell, so that a triangle need only look at those near
/// it.
class ProbeGrid {
 public:
  explicit ProbeGrid(std::vector<Probe>& probes)
      : side_(static_cast<int>(std::sqrt(probes.size())) / 2 + 1), cells_(kernels::wide(side_, side_)) {
    for (const Probe& probe : probes) box_.extend(probe.point.head<2>());
    for (Probe& probe : probes)
      cells_[cell(probe.point.y(), 1) * side_ + cell(probe.point.x(), 0)].push_back(&probe);
  }

  template <class Visit>
  void for_each_near(const Eigen::Vector3d& low, const Eigen::Vector3d& high, const Visit& visit) const {
    for (int y = cell(low.y(), 1); y <= cell(high.y(), 1); ++y) {
      for (int x = cell(low.x(), 0); x <= cell(high.x(), 0); ++x) {
        for (Probe* probe : cells_[y * side_ + x]) visit(*probe);
      }
    }
  }

 private:
  [[nodiscard]] int cell(double value, int axis) const {
    const double share = (value - box_.min()[axis]) / std::max(box_.sizes()[axis], 1e-30);
    return static_cast<int>(std::clamp(share * side_, 0.0, side_ - 1.0));
  }

  int side_;
  Eigen::AlignedBox2d box_;
  std::vector<std::vector<Probe*>> cells_;
};

/// How far beyond the origin its ray meets a triangle, by the projector's watertight test.
std::optional<double> depth_of(const Eigen::Vector3d& a, const Eigen::Vector3d& b, const Eigen::Vector3d& c) {
  const auto side = [](const Eigen::Vector3d& from, const Eigen::Vector3d& to) {
    return kernels::Rasterise::side_of(from.x(), from.y(), to.x(), to.y());
  };
  const std::array sides{side(b, c), side(c, a), side(a, b)};
  const double area = sides[0].area + sides[1].area + sides[2].area;
  if (sides[0].left != sides[1].left || sides[0].left != sides[2].left || area == 0) return std::nullopt;
  return (sides[0].area * a.z() + sides[1].area * b.z() + sides[2].area * c.z()) / area;
}

}  // namespace

Eigen::AlignedBox3d bounds_of(const TriangleMesh& mesh, const std::vector<int>& indices) {
  Eigen::AlignedBox3d box;
  for (const int index : indices) {
    for (int i = 0; i < 3; ++i) box.extend(corner(mesh, mesh.triangles[index], i));
  }
  return box;
}

std::vector<int> nesting_depths(const TriangleMesh& mesh, const std::vector<std::vector<int>>& shells) {
  // No face of an ordinary model lies along the rays once it is turned so, and a touch is never missed.
  const Eigen::Matrix3d turn = Eigen::AngleAxisd(1, Eigen::Vector3d(1, 2, 3).normalized()).matrix();
  std::vector<Probe> probes = probes_on(mesh, shells);
  for (Probe& probe : probes) probe.point = turn * probe.point;
  const ProbeGrid grid(probes);
  std::vector<Eigen::AlignedBox3d> boxes;
  for (int shell = 0; shell < std::ssize(shells); ++shell) {
    const double touching = 1e-9 * boxes.emplace_back(bounds_of(mesh, shells[shell])).diagonal().norm();
    for (const int index : shells[shell]) {
      const Eigen::Vector3d a = turn * corner(mesh, mesh.triangles[index], 0);
      const Eigen::Vector3d b = turn * corner(mesh, mesh.triangles[index], 1);
      const Eigen::Vector3d c = turn * corner(mesh, mesh.triangles[index], 2);
      grid.for_each_near(a.cwiseMin(b).cwiseMin(c), a.cwiseMax(b).cwiseMax(c), [&](Probe& probe) {
        if (probe.shell == shell) return;
        const auto depth = depth_of(a - probe.point, b - probe.point, c - probe.point);
        if (depth && std::abs(*depth) <= touching) probe.touches.push_back(shell);
        if (depth && *depth > 0) probe.is_within[shell] = !probe.is_within[shell];
      });
    }
  }

  std::vector<int> probe_counts(shells.size());
  std::map<std::pair<int, int>, int> probes_within;
  for (const Probe& probe : probes) {
    ++probe_counts[probe.shell];
    for (const auto& [other, is_within] : probe.is_within) {
      if (is_within && std::ranges::count(probe.touches, other) == 0) ++probes_within[{probe.shell, other}];
    }
  }
  std::vector<int> depths(shells.size());
  for (const auto& [pair, count] : probes_within) {
    const auto [inner, outer] = pair;
    if (count == probe_counts[inner] && boxes[outer].contains(boxes[inner])) ++depths[inner];
  }
  return depths;
}

}  // namespace phaseline
