// Where the axis of rotation falls on the detector.
#pragma once

#include <functional>

#include "physics/tomography/geometry.hpp"
#include "physics/tomography/row_stack.hpp"

namespace phaseline {

/// The attenuation in those frames, averaged over bands of rows: a sinogram for each band, on the back end.
using BandReader = std::function<RowStack(const std::vector<int>& frames, int bands)>;

/// It ignores the geometry's own axis, and reads few frames of a large scan.
AxisEstimate find_axis(Backend& backend, const ScanGeometry& geometry, const BandReader& read);

}  // namespace phaseline
