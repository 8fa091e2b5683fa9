#include "apps/settings/volume_file.hpp"

#include <cmath>

#include "apps/settings/named_data.hpp"
#include "core/backend.hpp"

namespace phaseline::app {
namespace {

VolumeLayout usual_layout(const io::Recording& recording) {
  if (std::ranges::count(Words{"delta", "beta", "mu", "fraction"}, recording.quantity) == 0)
    return VolumeLayout::along_beam;
  // A reconstruction without a pixel size states no spacing either.
  const bool is_slices = recording.acquisition.pixel_size && !recording.acquisition.slice_spacing;
  return is_slices ? VolumeLayout::slices : VolumeLayout::reconstruction;
}

/// The values of a frame, where levels stand for others.
std::vector<double> values_in(const io::Recording& recording, int frame) {
  std::vector<double> values = to_doubles(recording.stored->read(frame));
  if (!recording.value_range) return values;
  const auto [low, high] = *recording.value_range;
  const double top_level = std::ldexp(1, 8 * static_cast<int>(size_of(recording.stored->format().type))) - 1;
  for (double& value : values) value = low + (high - low) * value / top_level;
  return values;
}

}  // namespace

VolumeFile::VolumeFile(const Field& name, std::optional<VolumeLayout> layout)
    : name_(name), recording_(open_grey_frames(name)), layout_(layout.value_or(usual_layout(recording_))) {}

std::optional<Point> VolumeFile::voxel_size() const {
  const auto& pixel = recording_.acquisition.pixel_size;
  const auto& spacing = recording_.acquisition.slice_spacing;
  if (!pixel || !spacing) return std::nullopt;
  return layout_ == VolumeLayout::along_beam ? Point{pixel->x, pixel->y, *spacing}
                                             : Point{pixel->x, *spacing, pixel->y};
}

Image VolumeFile::read() const {
  const auto [width, rows] = recording_.stored->format().extent;
  const int frames = recording_.stored->frames();
  const bool along_beam = layout_ == VolumeLayout::along_beam;
  const std::size_t bytes = Image::bytes_for({width, rows}, PixelType::float32, frames);
  if (bytes > available_host_bytes())
    throw MemoryError(name_.file_name(), " needs ", format_bytes(bytes), " of memory");
  Image volume({width, along_beam ? rows : frames}, PixelType::float32, along_beam ? frames : rows);
  for (int frame = 0; frame < frames; ++frame) {
    const std::vector<double> values = values_in(recording_, frame);
    for (int row = 0; row < rows; ++row) {
      const int z = along_beam ? frame : (layout_ == VolumeLayout::slices ? row : rows - 1 - row);
      float* out = volume.data<float>() + volume.extent().index(0, along_beam ? row : frame, z);
      for (int x = 0; x < width; ++x) {
        out[x] = static_cast<float>(values[kernels::wide(row, width) + x]);
        if (!std::isfinite(out[x]))
          name_.fail("the voxel at column ", x, ", row ", row, " of frame ", frame,
                     " is not a finite number");
      }
    }
  }
  return volume;
}

}  // namespace phaseline::app
