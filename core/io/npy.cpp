#include <cstring>

#include "core/io/array_header.hpp"

namespace phaseline::io {
namespace {

/// What stands between `open` and `close` after a key of NumPy's header, which is a Python dict.
std::string npy_value(const std::string& header, const std::string& key, char open, char close) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t begin = header.find(open, colon);
  return begin == std::string::npos ? ""
                                    : header.substr(begin + 1, header.find(close, begin + 1) - begin - 1);
}

/// In Fortran's order the frames are interleaved, so each needs the whole file, which is read once.
SharedSource from_fortran_order(const SharedSource& stored) {
  const FrameFormat format = stored->format();
  require(Image::bytes_for(format.extent, format.type, stored->frames()) < available_host_bytes() / 2,
          "an array in Fortran's order is read whole, and this one is too large; save "
          "numpy.ascontiguousarray of it");
  const Image all(format.extent, format.type, stored->frames());
  for (int x = 0; x < all.frames(); ++x) stored->read_into(x, all.frame(x));
  const std::size_t size = size_of(format.type);
  const Extent extent = checked_extent(all.frames(), all.height(), all.width(), "the array");
  return make_source(all.width(), {extent, format.type}, [=](int index, const Image& frame) {
    for (int y = 0; y < extent.height; ++y) {
      for (int x = 0; x < extent.width; ++x) {
        const std::int64_t from = x * all.extent().area() + all.extent().index(index, y);
        std::memcpy(frame.data<char>() + extent.index(x, y) * size, all.data<char>() + from * size, size);
      }
    }
  });
}

}  // namespace

Recording open_npy(const Path& path) {
  using enum PixelType;
  const std::string start = read_start(path, largest_array_header);
  // The header ends with the first line break after its two or four bytes of length.
  const std::size_t end = start.find('\n', 12);
  require(end != std::string::npos, path.string(), " is damaged: it ends in its header");
  const std::string header = start.substr(10, end - 10);
  const std::string description = npy_value(header, "'descr'", '\'', '\'');
  const PixelType type = type_spelt(description.substr(description.empty() ? 0 : 1),
                                    {{int8, "i1"},
                                     {uint8, "u1|b1"},
                                     {int16, "i2"},
                                     {uint16, "u2"},
                                     {int32, "i4"},
                                     {uint32, "u4"},
                                     {int64, "i8"},
                                     {uint64, "u8"},
                                     {float16, "f2"},
                                     {float32, "f4"},
                                     {float64, "f8"},
                                     {complex64, "c8"},
                                     {complex128, "c16"}},
                                    path);
  Sizes sizes = sizes_in(npy_value(header, "'shape'", '(', ')'));
  const bool is_fortran = sizes.size() > 1 && trim(npy_value(header, "'fortran_order'", ':', ',')) == "True";
  require(!is_fortran || sizes.size() <= 3, path.string(), " has ", sizes.size(),
          " axes in Fortran's order; save numpy.ascontiguousarray of it");
  if (!is_fortran) std::ranges::reverse(sizes);
  SharedSource frames = array_frames({path, end + 1, false}, sizes, type, description.starts_with('>'), path);
  if (is_fortran) frames = sizes.size() == 2 ? transposed(frames) : from_fortran_order(frames);
  return recording_of("NumPy", frames, path);
}

}  // namespace phaseline::io
