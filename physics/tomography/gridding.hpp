// Parallel-beam slices by the Fourier slice theorem. The sum of plane waves that filtered back-projection is
// gets evaluated by gridding: O'Sullivan, IEEE Trans. Med. Imaging 4, 200 (1985).
#pragma once

#include "physics/tomography/ramp.hpp"
#include "physics/tomography/row_stack.hpp"

namespace phaseline {

/// The tables. They are made once, and shared by the Gridders on all queues of a back end.
struct GriddingPlan {
  GriddingPlan(Backend& backend, const ScanGeometry& geometry, int slice_size, RampFilter filter);

  /// What a Gridder needs for each slice of its batch.
  [[nodiscard]] std::size_t bytes_per_slice() const;

  int size;
  int angles;
  Ramp ramp;
  LineTables grid;
  /// Those of a kernels::TileGrid, and of a kernels::GridAxis.
  Image bundles;
  Image weights;
  Image pieces;
  int extra_pieces = 0;
  Image before;
  Image after;
};

class Gridder {
 public:
  /// The plan must outlive it. `batch` is the most slices that one call will ask for.
  Gridder(Backend& queue, const GriddingPlan& plan, int batch);

  /// Queues the slices of `count` rows of the projections. They last until the next call. Rows 2i and 2i + 1
  /// of a call share a complex transform, and so each other's rounding.
  kernels::Planes<const float> run(const RowStack& projections, int first_row, int count);

 private:
  Backend* queue_;
  const GriddingPlan* plan_;
  /// The spectra and then the halfway grid; the grid and then the slices.
  Image first_;
  Image second_;
  Image extra_;
};

}  // namespace phaseline
