// Resolution by Fourier ring correlation: the threshold is that of Rosenthal and Henderson, J. Mol. Biol.
// 333, 721 (2003).
#pragma once

#include "physics/analysis/pixel_maps.hpp"

namespace phaseline {

/// Half the period, in pixels, beyond which images with independent noise no longer correlate by 1/7, as the
/// mean over their pairs. It is 1 if that is beyond Nyquist's frequency, their side if they do not correlate
/// at all, and NaN if they are too small. No linear filter changes it.
double ring_correlation_px(const std::vector<PixelMap>& images);

}  // namespace phaseline
