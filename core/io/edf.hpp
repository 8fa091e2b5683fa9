// The ESRF data format: for each frame, a text header in braces and then the pixels.
#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// From a file's first bytes.
bool is_edf(std::string_view start, const Path& path);

/// The file may be gzipped as a whole. Holds no file open between reads.
Recording open_edf(const Path& path);

}  // namespace phaseline::io
