// Splits what a detector row shows in every frame into its stripes and the sample's own part.
#pragma once

#include <optional>
#include <span>
#include <vector>

namespace phaseline {

/// A value for each column.
using Profile = std::vector<float>;

/// From the lasting step between each column and the next, the attenuation that a stripe adds to each column.
Profile stripes_in(std::span<const float> steps, std::optional<double> axis);

}  // namespace phaseline
