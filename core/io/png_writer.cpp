#include <png.h>
#include <zlib.h>

#include <array>
#include <bit>
#include "core/error.hpp"
#include "core/io/png.hpp"

namespace phaseline::io {
namespace {

/// libpng reports errors by longjmp, so nothing here may need a destructor.
bool encode(const Image& frame, int channels, png_text& comment, std::string& bytes) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr || setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_write_struct(&png, &info);
    return false;
  }
  const auto append = [](png_structp self, png_bytep data, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(data, data + size);
  };
  png_set_write_fn(png, &bytes, append, [](png_structp /*self*/) {});
  static constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                           PNG_COLOR_TYPE_RGB_ALPHA};
  const auto depth = static_cast<int>(size_of(frame.type()));
  png_set_IHDR(png, info, frame.width() / channels, frame.height(), 8 * depth, colour_types[channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_level(png, 1);
  png_set_compression_strategy(png, Z_RLE);  // Noisy images have no repeats worth searching for.
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_text(png, info, &comment, 1);
  png_write_info(png, info);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (int y = 0; y < frame.height(); ++y)
    png_write_row(png, frame.data<png_byte>() + depth * frame.extent().index(0, y));
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

}  // namespace

std::string encode_png(const Image& frame, const std::string& comment, int channels) {
  frame.require(Memory::host, frame.extent(), frame.type());
  if (frame.type() != PixelType::uint8 && frame.type() != PixelType::uint16)
    throw InputError("a PNG holds uint8 or uint16, not ", name_of(frame.type()));
  std::string key = "Comment";
  std::string text = comment;
  png_text entry{};
  entry.compression = PNG_TEXT_COMPRESSION_NONE;
  entry.key = key.data();
  entry.text = text.data();
  std::string bytes;
  if (channels < 1 || channels > 4 || !encode(frame, channels, entry, bytes))
    throw OutputError("cannot encode a PNG of ", frame.extent());
  return bytes;
}

void write_png(const Path& path, const Image& frame, const std::string& comment, int channels) {
  write_file(path, encode_png(frame, comment, channels));
}

}  // namespace phaseline::io
