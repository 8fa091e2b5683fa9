// The ESRF data format: for each frame, a text header in braces and then the pixels.
#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// The file may be gzipped as a whole. Holds no file open between reads.
Recording open_edf(const Path& path);

}  // namespace phaseline::io
