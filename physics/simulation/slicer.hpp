#pragma once

#include "core/decimation.hpp"
#include "physics/simulation/plan.hpp"

namespace phaseline {

/// The sample as tomography should reconstruct it: δ and β in voxels the size of a pixel, at the mean energy,
/// with the stage at zero and at time zero. Thin bodies have no volume, and are left out.
class Slicer {
 public:
  /// The plan must outlive it. `size` is the side of a slice.
  Slicer(Backend& queue, const SimulationPlan& plan, int size);

  /// δ and then β at the height of a detector row, on the host. Columns run along x and rows along z.
  Image run(int row);
  /// The share of each voxel that each of the sample's layers fills, layer after layer.
  std::vector<double> shares(int row);

 private:
  Backend* queue_;
  const SimulationPlan* plan_;
  int factor_;
  Projector projector_;
  Image binned_;
  Image thickness_;
  Decimator to_voxels_;
};

}  // namespace phaseline
