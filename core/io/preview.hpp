#pragma once

#include "core/io/png.hpp"

namespace phaseline::io {

/// A picture of one real frame, about 600 pixels across, with a caption, a grey scale and, if the pixel size
/// is known, a scale bar. The result is uint8.
Image draw_preview(const Image& frame, const Description& description);

/// Such pictures, side by side.
Image side_by_side(const std::vector<Image>& pictures);

/// Black and white, leaving out a few outliers at each end unless that leaves nothing.
std::array<double, 2> grey_limits(std::vector<double> values);

}  // namespace phaseline::io
