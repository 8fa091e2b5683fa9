// The files of Zeiss's Xradia microscopes: txrm, xrm and txm. Each is an OLE compound file.
#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// The images as stored, with the reference images as flats.
Recording open_zeiss(const Path& path);

}  // namespace phaseline::io
