// Filtered back-projection in any geometry. A slab stays in memory while the angles pass through.
#pragma once

#include "physics/tomography/ramp.hpp"
#include "physics/tomography/row_stack.hpp"

namespace phaseline {

class BackProjector {
 public:
  BackProjector(Backend& backend, ScanGeometry geometry, int size, RampFilter filter);

  /// Begins a slab, with `work_bytes` for the filter. Returns the rows that it needs.
  Rows begin(Rows slices, std::size_t work_bytes);
  /// The most angles that add() takes at a time.
  [[nodiscard]] int batch() const { return filtered_.planes(); }
  /// Queues `count` planes of those rows from `first_plane` on, which is the scan's angle `first_angle`.
  void add(const RowStack& projections, int first_plane, int first_angle, int count);
  [[nodiscard]] kernels::Planes<const float> slices() const {
    return {slab_.data<float>(), size_, slab_.extent().area()};
  }

 private:
  Backend* backend_;
  ScanGeometry geometry_;
  int size_;
  /// The column of the first filtered sample.
  double origin_;
  Ramp ramp_;
  LineTables fine_lines_;
  Image turns_;

  Rows slices_;
  Rows rows_;
  Image slab_;
  Image spectra_;
  RowStack filtered_;
};

}  // namespace phaseline
