#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// Every page but thumbnails, as stored: no inversion, no colour map. Holds no file open between reads.
Recording open_tiff(const Path& path);

bool is_own_tiff(const Path& path);

/// An uncompressed TIFF with the frames of a host image, in which any colour channels lie side by side.
void write_tiff(const Path& path, const Image& image, const Description& description = {}, int channels = 1);

/// The same without the pixels; BigTIFF if it needs to be.
FrameOffsets lay_out_tiff(const Path& path, const StackLayout& layout, const Description& description);

}  // namespace phaseline::io
