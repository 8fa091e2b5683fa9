// The pixel kernel that projects volumes.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/bodies/placed_solid.hpp"

namespace phaseline::kernels {

/// A ray's way through voxels of size 1, from face to face (Amanatides and Woo, 1987), so the lengths are
/// exact. Its parameter counts from where it enters, which leaves single precision enough digits.
template <class Real>
class VoxelWalk {
 public:
  /// `inside` is the part of the ray to walk, and lies within the volume.
  PHASELINE_HD VoxelWalk(const Ray& ray, Span inside, std::array<int, 3> size)
      : end_(static_cast<Real>(inside.length())) {
    const Vector entry = ray.at(inside.enter);
    const std::array<double, 3> start{entry.x, entry.y, entry.z};
    const std::array<double, 3> direction{ray.direction.x, ray.direction.y, ray.direction.z};
    std::int64_t stride = 1;
    unrolled<3>([&](int a) {
      const auto cell = static_cast<int>(clamp(std::floor(start[a]), 0.0, size[a] - 1.0));
      const bool rises = direction[a] > 0;
      // Across less than this, a ray stays in its layer of any volume.
      const bool moves = std::abs(direction[a]) > 1e-30;
      index_ += cell * stride;
      strides_[a] = rises ? stride : -stride;
      stride *= size[a];
      first_[a] = static_cast<Real>(moves ? (cell + (rises ? 1 : 0) - start[a]) / direction[a] : infinity);
      between_[a] = static_cast<Real>(moves ? 1 / std::abs(direction[a]) : 0);
      next_[a] = first_[a];
      // By the same sum as every other face, so that no rounding can take the walk out of the volume.
      end_ = std::fmin(end_, face(a, static_cast<Real>(rises ? size[a] - 1 - cell : cell)));
    });
  }

  [[nodiscard]] PHASELINE_HD std::int64_t index() const { return index_; }
  /// Where the ray leaves this voxel.
  [[nodiscard]] PHASELINE_HD Real exit() const {
    return lower(lower(next_[0], next_[1]), lower(next_[2], end_));
  }

  /// False at the end.
  PHASELINE_HD bool step() {
    const Real t = exit();
    if (!(t < end_)) return false;
    unrolled<3>([&](int a) {
      if (next_[a] != t) return;
      index_ += strides_[a];
      next_[a] = face(a, ++passed_[a]);
    });
    return true;
  }

 private:
  PHASELINE_HD static Real lower(Real a, Real b) { return a < b ? a : b; }
  [[nodiscard]] PHASELINE_HD Real face(int a, Real count) const {
    return std::fma(count, between_[a], first_[a]);
  }

  Real end_;
  std::int64_t index_ = 0;
  std::array<std::int64_t, 3> strides_{};
  std::array<Real, 3> first_{};
  std::array<Real, 3> between_{};
  std::array<Real, 3> passed_{};
  std::array<Real, 3> next_{};
};

/// What one walk through a volume adds up: a sum for each of a few materials.
struct VoxelSums {
  static constexpr int most = 8;

  /// Either labels, with the sum that each goes to (-1 for none), or fractions, which go to the first.
  const std::uint16_t* labels;
  const int* sum_of_label;
  int known_labels;
  const float* fractions;
  /// The material that each sum is added to, or for a sign of -1 taken from.
  std::array<int, most> materials;
  double sign;
};

/// Adds a volume to the thickness. It runs over bands of rows whose rays meet the same voxels.
template <class Real>
struct ProjectVoxels {
  RayGrid grid;
  const int* band_starts;  ///< and the end of the last
  PlacedSolid volume;
  std::array<int, 3> size;
  VoxelSums sums;
  const PlacedSolid* host;  ///< if not null, only what lies within it counts
  Real* thickness;

  using Lengths = std::array<Real, VoxelSums::most>;

  PHASELINE_HD void operator()(int x, int band, int /*frame*/) const {
    const int top = band_starts[band];
    const int bottom = band_starts[band + 1];
    const int middle = (top + bottom) / 2;
    const Ray world = grid.ray(x, middle);
    const Ray ray = volume.own_ray<solids::Box>(world);
    const auto across = [](double origin, double direction, int voxels) {
      return inside_unit_slab(2 * origin / voxels - 1, 2 * direction / voxels);
    };
    const Span inside = (host != nullptr ? host->span(world).within(grid.slab) : grid.slab)
                            .within(across(ray.origin.x, ray.direction.x, size[0]))
                            .within(across(ray.origin.y, ray.direction.y, size[1]))
                            .within(across(ray.origin.z, ray.direction.z, size[2]));
    if (inside.length() == 0) return;
    const VoxelWalk<Real> walk(ray, inside, size);
    const Lengths lengths = sums.labels != nullptr ? by_label(walk) : weighted(walk);
    const auto factor = static_cast<Real>(sums.sign * std::sqrt(dot(world.direction, world.direction)));
    unrolled<VoxelSums::most>([&](int i) {
      if (lengths[i] == 0) return;
      for (int y = top; y < bottom; ++y)
        thickness[grid.extent.index(x, y, sums.materials[i])] += factor * lengths[i];
    });
  }

  [[nodiscard]] PHASELINE_HD Lengths by_label(VoxelWalk<Real> walk) const {
    Lengths lengths{};
    Real since = 0;
    for (int label = sums.labels[walk.index()]; label >= 0;) {
      const Real t = walk.exit();
      const int next = walk.step() ? sums.labels[walk.index()] : -1;
      if (next == label) continue;
      const int sum = label < sums.known_labels ? sums.sum_of_label[label] : -1;
      unrolled<VoxelSums::most>([&](int i) { lengths[i] += i == sum ? t - since : 0; });
      since = t;
      label = next;
    }
    return lengths;
  }

  [[nodiscard]] PHASELINE_HD Lengths weighted(VoxelWalk<Real> walk) const {
    Lengths lengths{};
    Real since = 0;
    for (bool goes_on = true; goes_on; goes_on = walk.step()) {
      lengths[0] += sums.fractions[walk.index()] * (walk.exit() - since);
      since = walk.exit();
    }
    return lengths;
  }
};

using VoxelKernels = InBothPrecisions<ProjectVoxels>;
VoxelKernels family_of(VoxelKernels);

}  // namespace phaseline::kernels
