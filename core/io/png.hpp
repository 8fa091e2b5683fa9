#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// The stored values, as uint8 or uint16, with no gamma applied. A palette is looked up.
Recording open_png(const Path& path);

bool is_own_png(const Path& path);

/// One uint8 or uint16 frame, with any colour channels side by side. `comment` is stored as plain text.
std::string encode_png(const Image& frame, const std::string& comment = {}, int channels = 1);
void write_png(const Path& path, const Image& frame, const std::string& comment = {}, int channels = 1);

}  // namespace phaseline::io
