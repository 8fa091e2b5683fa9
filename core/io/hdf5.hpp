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

/// Marks a flat or dark of ours that is only there for other programs.
inline constexpr const char* placeholder_attribute = "placeholder";

/// Paths within a file. Each may be empty.
struct Hdf5Paths {
  /// A dataset of frames or an NXtomo entry; needed unless the file has a known layout or one stack.
  std::string data;
  /// A frame with none of the keys above is left out.
  std::string image_key;
  std::string angles;
};

Recording open_hdf5(const Path& path, const Hdf5Paths& paths = {});

bool is_own_hdf5(const Path& path);

/// Where ESRF's programs look for the averaged darks and flats of an NXtomo file.
std::array<Path, 2> reduced_frame_files(const Path& nxtomo);
/// A dark of zeros and a flat of ones there, since nabu insists on both.
void write_neutral_reduced_frames(const Path& nxtomo, const FrameFormat& format);

/// Files that are complete but for their pixels.
FrameOffsets lay_out_nxtomo(const Path& path, const StackLayout& layout, const Description& description);
FrameOffsets lay_out_dxchange(const Path& path, const StackLayout& layout, const Description& description);

}  // namespace phaseline::io
