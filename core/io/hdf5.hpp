#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// Paths within a file. Each may be empty.
struct Hdf5Paths {
  /// A dataset of frames, or an NXtomo entry. Without it the file must be NXtomo or DXchange, or hold one
  /// stack.
  std::string data;
  /// 0 for a projection, 1 for a flat, 2 for a dark; anything else is left out.
  std::string image_key;
  std::string angles;
};

Recording open_hdf5(const Path& path, const Hdf5Paths& paths = {});

/// Files that are complete but for their pixels.
FrameOffsets lay_out_nxtomo(const Path& path, const StackLayout& layout, const Description& description);
FrameOffsets lay_out_dxchange(const Path& path, const StackLayout& layout, const Description& description);

}  // namespace phaseline::io
