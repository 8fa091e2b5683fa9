// Makes slices in slabs that fit in memory.
#pragma once

#include "physics/tomography/projections.hpp"
#include "physics/tomography/slice_writer.hpp"

namespace phaseline {

struct SlabWork {
  ScanGeometry geometry;
  RampFilter filter;
  /// Slice i of these is frame i of the sink, which may have some already.
  Rows slices;
  SliceOutput output;
  /// For a slab and its projections; the rest is left to the workers.
  std::size_t memory;
  RunOptions options;
};

/// By the Fourier method, for a parallel beam. A slab's sinograms stay on the back end.
kernels::Tally grid_slabs(Backend& backend, Projections& projections, const SlabWork& work);

/// By back-projection. The slab stays, and the projections pass through in as many parts as it takes.
kernels::Tally back_project_slabs(Backend& backend, Projections& projections, const SlabWork& work);

/// The slices that the GPU's workers, or the CPU's, take at a time.
int slices_in_batch(const Backend& backend);

}  // namespace phaseline
