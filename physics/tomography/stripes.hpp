// Stripes are the pixels that the flats have failed to calibrate. The scan itself shows which, and by how
// much.
#pragma once

#include <functional>

#include "physics/tomography/row_stack.hpp"

namespace phaseline {

/// The column of the axis in a row, if it is known. What is symmetric about it belongs to the sample.
using AxisOfRow = std::function<std::optional<double>(int row)>;

/// With fewer frames, the sample cannot be told from the detector.
inline constexpr int least_frames_for_stripes = 16;

/// From sinograms of attenuations, one plane for each row, gives on the host what each pixel's transmission
/// must be multiplied by. That is NaN for a dead or flickering one, which is also filled in the sinograms.
Image stripe_gains(Backend& backend, const RowStack& sinograms, const AxisOfRow& axis_of);

}  // namespace phaseline
