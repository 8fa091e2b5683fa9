// Splits what a detector row shows in every frame into its stripes and the sample's own part.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "physics/tomography/profile.hpp"

namespace phaseline {

/// No stripe is wider, in columns.
inline constexpr int widest_stripe = 25;

/// What a row has shown over a scan, in attenuations.
struct RowHistory {
  /// From each column to the next, as most frames have them.
  std::span<const float> steps;
  /// The means over three ranges of angles.
  std::array<std::span<const float>, 3> thirds;
  std::optional<double> axis;
};

/// The attenuation that a stripe adds to each column.
Profile stripes_in(const RowHistory& history);

}  // namespace phaseline
