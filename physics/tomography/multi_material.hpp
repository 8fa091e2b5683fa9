// Multi-material retrieval in the volume.
//
// The projections are retrieved for the sharp interface between the dense and the soft material, whose filter
// has the decay length s. In the volume V, the soft part still lacks (1 + s²k²)/(1 + ℓ²k²), which is c + (1 -
// c) L with c = s²/ℓ² and L = 1/(1 + ℓ²k²). With m zero in the dense voxels and one elsewhere, it becomes c V
// + (1 - c) L(mV)/L(m), so that nothing of the dense part spreads into it.
#pragma once

#include <functional>

#include "physics/retrieval/retrieval.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline {

struct SlabWork;

/// Lengths are in the width of a voxel, and attenuations for that width.
struct SoftFilter {
  /// ℓ, and c.
  double decay;
  double sharp_share;
  double soft_attenuation;
  double dense_from;
  /// The slices' quantity for each unit of the soft attenuation, and of what a dense voxel has above that.
  double soft_scale;
  double dense_scale;
};

/// Throws InputError if the method or the materials do not suit it.
SoftFilter soft_filter_for(const Retrieval& retrieval, const DenseMaterial& dense, SliceQuantity quantity);

struct SoftenedSlabs {
  kernels::Tally tally;
  /// Of the voxels in the field of view.
  double dense_share = 0;
};

/// Does the `work`. `make_slices` does such work on attenuations that were retrieved for the sharp interface.
SoftenedSlabs soften_slabs(Backend& backend, const SoftFilter& filter, const SlabWork& work,
                           const std::function<kernels::Tally(const SlabWork&)>& make_slices);

}  // namespace phaseline
