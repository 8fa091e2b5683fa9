// Adds volumes to maps of thickness. Internal to the projector.
#pragma once

#include <map>

#include "physics/bodies/parts.hpp"
#include "physics/bodies/reused_table.hpp"

namespace phaseline {

/// The labels of a volume are bodies of their own, and here they are joined again to share their rays' walks.
class VoxelProjector {
 public:
  explicit VoxelProjector(Backend& backend) : backend_(&backend) {}

  struct Host {
    int material;
    /// Its index among the view's solids, if it is convex.
    std::optional<int> solid;

    friend bool operator==(const Host&, const Host&) = default;
  };

  /// For the next run(). The voxels must outlive the projector.
  void add(const Voxels& voxels, int material, const kernels::PlacedSolid& place, std::optional<Host> host);
  /// `solids` are the view's, on the back end.
  void run(const kernels::RayGrid& rays, const kernels::PlacedSolid* solids, const Image& thickness);

 private:
  struct Volume {
    const Voxels* voxels;
    kernels::PlacedSolid place;
    std::optional<Host> host;
    std::vector<int> materials = {};
    /// For each label, its material's index in that list, or -1.
    std::vector<int> sum_of_label = {};

    [[nodiscard]] bool can_take(int label, int material) const;
  };

  void project(Volume& volume, const kernels::RayGrid& rays, const kernels::PlacedSolid* solids,
               const Image& thickness);

  Backend* backend_;
  std::map<const void*, Image> uploads_;
  std::vector<Volume> volumes_;
  ReusedTable label_table_;
  ReusedTable band_table_;
};

}  // namespace phaseline
