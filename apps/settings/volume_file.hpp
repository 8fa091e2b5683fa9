// A stack of frames as a volume of voxels.
#pragma once

#include "apps/settings/field.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::app {

enum class VolumeLayout {
  /// Frames along z, and rows along y.
  along_beam,
  /// Frames along y, and rows against z: as `reconstruct` and `simulate --save volume` write them.
  reconstruction,
  /// Frames along y, and rows along z: as `simulate --save slices` does.
  slices,
};

class VolumeFile {
 public:
  /// Without a layout, phaseline's own volumes have theirs, and any other lies along the beam.
  VolumeFile(const Field& name, std::optional<VolumeLayout> layout);

  [[nodiscard]] const io::Recording& recording() const { return recording_; }
  /// If the file says.
  [[nodiscard]] std::optional<Point> voxel_size() const;
  /// Its values as float32, with its frames along z. Fails on one that is not finite.
  [[nodiscard]] Image read() const;

 private:
  Field name_;
  io::Recording recording_;
  VolumeLayout layout_;
};

}  // namespace phaseline::app
