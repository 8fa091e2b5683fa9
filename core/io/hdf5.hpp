#pragma once

#include "core/io/file.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// The values of NXtomo's image_key.
namespace image_key {
inline constexpr int projection = 0;
inline constexpr int flat = 1;
inline constexpr int dark = 2;
}  // namespace image_key

/// Paths within a file. Each may be empty.
struct Hdf5Paths {
  /// A dataset of frames or an NXtomo entry; needed unless the file is NXtomo, DXchange or one stack.
  std::string data;
  /// A frame with none of the keys above is left out.
  std::string image_key;
  std::string angles;
};

Recording open_hdf5(const Path& path, const Hdf5Paths& paths = {});

bool is_own_hdf5(const Path& path);

/// Files that are complete but for their pixels.
FrameOffsets lay_out_nxtomo(const Path& path, const StackLayout& layout, const Description& description);
FrameOffsets lay_out_dxchange(const Path& path, const StackLayout& layout, const Description& description);

}  // namespace phaseline::io
