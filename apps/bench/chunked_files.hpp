// HDF5 files with a chunk for each frame, as detectors write them.
#pragma once

#include "core/io/codecs.hpp"
#include "core/io/file.hpp"

namespace phaseline::bench {

enum class Packing { plain, gzip, bitshuffle };

/// Frames of uint16, packed once and then repeated.
class PackedFrames {
 public:
  PackedFrames(const Image& frames, Packing packing);

  /// `count` frames from number `first` on, as /data.
  void write(const io::Path& path, int first, int count) const;
  /// `count` frames in `files` files beside it, and a virtual dataset of them.
  void write_virtual(const io::Path& path, int count, int files) const;
  /// The decoder alone, from memory.
  void unpack(int index, const Image& frame) const;

 private:
  Extent extent_;
  Packing packing_;
  std::vector<std::vector<std::byte>> chunks_;
};

}  // namespace phaseline::bench
