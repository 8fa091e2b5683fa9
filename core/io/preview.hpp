#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// A picture of one real frame, about 600 pixels across, with a caption, a grey scale and, if the pixel size
/// is known, a scale bar. The result is uint8.
Image draw_preview(const Image& frame, const Description& description);

/// An 8-bit grey PNG. `comment` is stored in it as plain text.
void write_png(const Path& path, const Image& grey, const std::string& comment = {});

}  // namespace phaseline::io
