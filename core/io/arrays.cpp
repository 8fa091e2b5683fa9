#include "core/io/array_header.hpp"

#include <cmath>
#include <cstring>

#include "core/io/key_values.hpp"

namespace phaseline::io {

Sizes sizes_in(std::string_view text) {
  Sizes sizes;
  for (const std::string& word : words_in(text, " \t,")) sizes.push_back(to_integer(word).value_or(0));
  return sizes;
}

PixelType type_spelt(const std::string& word, Spellings spellings, const Path& path) {
  for (const auto& [type, words] : spellings) {
    if (std::ranges::count(words_in(words, "|"), word) > 0) return type;
  }
  throw InputError(path.string(), " holds values of the type ", quote(word),
                   ", which cannot be read as pixels");
}

SharedSource array_frames(const Stream& start, Sizes sizes, PixelType type, bool is_big_endian,
                          const Path& path) {
  require(!sizes.empty() && std::ranges::min(sizes) > 0, path.string(),
          " holds no image: its sizes are missing or zero");
  sizes.resize(std::max<std::size_t>(sizes.size(), 2), 1);
  double frames = 1;
  for (const std::int64_t size : std::span(sizes).subspan(2))
    frames = std::min(frames * static_cast<double>(size), 1e18);
  const Extent extent = checked_extent(sizes[0], sizes[1], static_cast<std::uint64_t>(frames), path);
  return plain_frames(start, static_cast<int>(frames), {extent, type}, is_big_endian);
}

void set_spacing(Recording& recording, const std::vector<double>& steps, Length unit) {
  const auto is_length = [](double step) { return std::isfinite(step) && step > 0; };
  if (steps.size() < 2 || !std::ranges::all_of(steps, is_length)) return;
  recording.acquisition.pixel_size = {steps[0] * unit, steps[1] * unit};
  if (steps.size() > 2) recording.acquisition.slice_spacing = steps[2] * unit;
}

SharedSource transposed(const SharedSource& source) {
  const FrameFormat stored = source->format();
  const Extent extent{stored.extent.height, stored.extent.width};
  const std::size_t size = size_of(stored.type);
  return make_source(source->frames(), {extent, stored.type}, [=](int index, const Image& frame) {
    const Image columns = source->read(index);
    for (int y = 0; y < extent.height; ++y) {
      for (int x = 0; x < extent.width; ++x)
        std::memcpy(frame.data<char>() + extent.index(x, y) * size,
                    columns.data<char>() + stored.extent.index(y, x) * size, size);
    }
  });
}

Recording open_raw(const Path& path, FrameFormat format) {
  const std::uint64_t bytes = File(path, File::Mode::read).size();
  const std::uint64_t frame_bytes = Image::bytes_for(format.stored_extent(), format.type, 1);
  require(bytes > 0 && bytes % frame_bytes == 0, path.string(), " has ", bytes,
          " bytes, which is no whole number of frames of ", format, " (", frame_bytes,
          " bytes each); check --raw");
  checked_extent(format.extent.width, format.extent.height, bytes / frame_bytes, path);
  return recording_of(
      "raw", plain_frames({path, 0, false}, static_cast<int>(bytes / frame_bytes), format, false), path);
}

}  // namespace phaseline::io
