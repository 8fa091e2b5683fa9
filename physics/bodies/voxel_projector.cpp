#include "physics/bodies/voxel_projector.hpp"

#include "physics/bodies/voxel_kernels.hpp"

namespace phaseline {
namespace {

bool is_same_place(const kernels::PlacedSolid& a, const kernels::PlacedSolid& b) {
  const auto equal = [](kernels::Vector u, kernels::Vector v) { return to_eigen(u) == to_eigen(v); };
  return equal(a.position, b.position) && std::ranges::equal(a.rows, b.rows, equal);
}

/// In a parallel beam, with its y along the grid's, all rows within a layer of voxels are the same.
std::vector<int> bands_of(const kernels::PlacedSolid& volume, const kernels::RayGrid& rays, bool is_clipped) {
  const auto& [x, y, z] = volume.rows;
  const bool shares_rows = !is_clipped && rays.divergence == 0 && x.y == 0 && z.y == 0;
  const auto layer_at = [&](int row) {
    return std::floor(volume.own_ray<solids::Box>(rays.ray(0, row)).origin.y);
  };
  std::vector<int> starts{0};
  for (int row = 1; row < rays.extent.height; ++row) {
    if (!shares_rows || layer_at(row) != layer_at(row - 1)) starts.push_back(row);
  }
  starts.push_back(rays.extent.height);
  return starts;
}

}  // namespace

bool VoxelProjector::Volume::can_take(int label, int material) const {
  const bool is_taken = label < std::ssize(sum_of_label) && sum_of_label[label] >= 0;
  return !voxels->is_graded() && !is_taken &&
         (materials.size() < kernels::VoxelSums::most || std::ranges::count(materials, material) > 0);
}

void VoxelProjector::add(const Voxels& voxels, int material, const kernels::PlacedSolid& place,
                         std::optional<Host> host) {
  const int label = voxels.is_graded() ? 0 : voxels.label;
  if (label < 0 || label > std::numeric_limits<std::uint16_t>::max()) return;  // No voxel has it.
  const auto joins = [&](const Volume& volume) {
    return volume.voxels->values().data() == voxels.values().data() && volume.host == host &&
           is_same_place(volume.place, place) && volume.can_take(label, material);
  };
  auto volume = std::ranges::find_if(volumes_, joins);
  if (volume == volumes_.end()) volume = volumes_.insert(volume, {&voxels, place, host});
  const auto sum = std::ranges::find(volume->materials, material) - volume->materials.begin();
  if (sum == std::ssize(volume->materials)) volume->materials.push_back(material);
  if (label >= std::ssize(volume->sum_of_label)) volume->sum_of_label.resize(label + 1, -1);
  volume->sum_of_label[label] = static_cast<int>(sum);
}

void VoxelProjector::run(const kernels::RayGrid& rays, const kernels::PlacedSolid* solids,
                         const Image& thickness) {
  for (Volume& volume : std::exchange(volumes_, {})) project(volume, rays, solids, thickness);
}

void VoxelProjector::project(Volume& volume, const kernels::RayGrid& rays, const kernels::PlacedSolid* solids,
                             const Image& thickness) {
  const Image& values = volume.voxels->values();
  Image& resident = uploads_[values.data()];
  if (resident.empty()) resident = upload(*backend_, values);
  const bool is_graded = volume.voxels->is_graded();
  kernels::VoxelSums sums{.labels = is_graded ? nullptr : resident.data<std::uint16_t>(),
                          .sum_of_label = label_table_.fill(*backend_, volume.sum_of_label),
                          .known_labels = static_cast<int>(volume.sum_of_label.size()),
                          .fractions = is_graded ? resident.data<float>() : nullptr,
                          .materials = {},
                          .sign = 1};
  const auto launch = [&](const kernels::PlacedSolid* host) {
    std::vector<int> bands = bands_of(volume.place, rays, host != nullptr);
    const std::array size{values.width(), values.height(), values.frames()};
    with_real(precision_for(thickness.type()), [&]<class Real>(Real) {
      backend_->launch(kernels::ProjectVoxels<Real>{rays, band_table_.fill(*backend_, bands), volume.place,
                                                    size, sums, host, thickness.data<Real>()},
                       {rays.extent.width, static_cast<int>(bands.size()) - 1});
    });
  };
  std::ranges::copy(volume.materials, sums.materials.begin());
  launch(nullptr);
  if (!volume.host) return;
  sums.materials.fill(volume.host->material);
  sums.sign = -1;
  launch(volume.host->solid ? solids + *volume.host->solid : nullptr);
}

}  // namespace phaseline
