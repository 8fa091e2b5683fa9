#include <png.h>

#include "core/error.hpp"
#include "core/io/preview.hpp"

namespace phaseline::io {
namespace {

/// libpng reports errors by longjmp, so nothing here may need a destructor.
bool encode(const Image& grey, png_text& comment, std::string& bytes) {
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
  png_set_IHDR(png, info, grey.width(), grey.height(), 8, PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_compression_level(png, 1);
  png_set_filter(png, 0, PNG_FILTER_SUB);
  png_set_text(png, info, &comment, 1);
  png_write_info(png, info);
  for (int y = 0; y < grey.height(); ++y)
    png_write_row(png, grey.data<png_byte>() + grey.extent().index(0, y));
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

}  // namespace

void write_png(const Path& path, const Image& grey, const std::string& comment) {
  grey.require(Memory::host, grey.extent(), PixelType::uint8);
  std::string key = "Comment";
  std::string text = comment;
  png_text entry{};
  entry.compression = PNG_TEXT_COMPRESSION_NONE;
  entry.key = key.data();
  entry.text = text.data();
  std::string bytes;
  if (!encode(grey, entry, bytes)) throw OutputError("cannot encode ", path.string());
  write_file(path, bytes);
}

}  // namespace phaseline::io
