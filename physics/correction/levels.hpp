// What a sample of its pixels says of a frame.
#pragma once

#include "core/frames.hpp"

namespace phaseline {

/// The usable values among about `count` pixels spread over a frame.
std::vector<double> sample_of(const Image& frame, std::size_t count);

/// Reorders the values. NaN if there are none.
double median(std::vector<double>& values);

/// True if enough of a sample sits at the top of an 8, 12, 14 or 16-bit range, with nothing above it.
bool is_saturated(const std::vector<double>& sample);

/// True if every pixel is zero, or has no value.
bool is_blank(const Image& frame);

/// The source's own name for it, or else "flat 3".
std::string name_of_frame(const FrameSource& source, int index, std::string_view kind);

/// Throws InputError if the frames end in a run that was never written, or in one of zeros, as in a file that
/// was made at its full size and not filled.
void require_written(const FrameSource& projections);

/// Warnings for a scan whose first frame, once corrected, does not look like a transmission. With
/// `is_rescaled`, the level of the empty beam does not matter.
std::vector<std::string> inspect_levels(const Scan& scan, bool is_rescaled = false);

}  // namespace phaseline
