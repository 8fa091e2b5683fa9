#include "core/io/png.hpp"

#include <png.h>
#include <zlib.h>

#include <bit>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"

namespace phaseline::io {
namespace {

/// One pass through a file.
class Decoder {
 public:
  explicit Decoder(const Path& path)
      : name_(path.string()), file_(std::fopen(path.c_str(), "rbe"), std::fclose) {
    if (!file_) throw InputError("cannot open ", name_, ": ", std::strerror(errno));
    const auto on_error = [](png_structp png, png_const_charp message) {
      *static_cast<std::string*>(png_get_error_ptr(png)) = message;
      png_longjmp(png, 1);
    };
    png_ =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &error_, on_error, [](png_structp, png_const_charp) {});
    info_ = png_create_info_struct(png_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&png_, &info_, nullptr); }

  FrameFormat read_format() {
    guarded([this] {
      png_init_io(png_, file_.get());
      png_read_info(png_, info_);
      if (png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png_);
      png_set_packing(png_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    return {checked_extent(png_get_image_width(png_, info_), png_get_image_height(png_, info_), 1, name_),
            png_get_bit_depth(png_, info_) == 16 ? PixelType::uint16 : PixelType::uint8,
            png_get_channels(png_, info_)};
  }

  /// Of those before the pixels, once the format has been read.
  [[nodiscard]] std::span<const png_text> texts() const {
    png_textp first = nullptr;
    const int count = png_get_text(png_, info_, &first, nullptr);
    return {first, static_cast<std::size_t>(count)};
  }

  void read_pixels(const Image& frame) {
    guarded([&] {
      for (int row = 0; row < passes_ * frame.height(); ++row) {
        const std::int64_t first = frame.extent().index(0, row % frame.height());
        png_read_row(png_, frame.data<png_byte>() + first * size_of(frame.type()), nullptr);
      }
      png_read_end(png_, nullptr);
    });
  }

 private:
  /// libpng reports errors by longjmp, so nothing in `calls` may need a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0)
      throw InputError(name_, " is damaged: ", std::feof(file_.get()) != 0 ? "it ends early" : error_);
    calls();
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string error_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
};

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

Recording open_png(const Path& path) {
  const FrameFormat format = Decoder(path).read_format();
  const SharedSource source = make_source(1, format, [=](int /*index*/, const Image& frame) {
    Decoder decoder(path);
    require(decoder.read_format() == format, path.string(), " has changed since it was opened");
    decoder.read_pixels(frame);
  });
  return recording_of("PNG", source, path);
}

bool is_own_png(const Path& path) {
  Decoder decoder(path);
  decoder.read_format();
  const std::span<const png_text> texts = decoder.texts();
  if (texts.size() != 1 || std::string_view(texts[0].key) != "Comment") return false;
  // Format 1 left the comment of a live picture empty.
  const std::string_view comment = texts[0].text;
  return comment.empty() || comment.starts_with("phaseline");
}

std::string encode_png(const Image& frame, const std::string& comment, int channels) {
  frame.require(Memory::host, frame.extent(), frame.type());
  if (frame.type() != PixelType::uint8 && frame.type() != PixelType::uint16)
    throw InputError("a PNG holds uint8 or uint16, not ", name_of(frame.type()));
  std::string key = "Comment";
  std::string text = comment.empty() ? "phaseline" : comment;
  png_text entry{.compression = PNG_TEXT_COMPRESSION_NONE, .key = key.data(), .text = text.data()};
  std::string bytes;
  if (channels < 1 || channels > 4 || !encode(frame, channels, entry, bytes))
    throw OutputError("cannot encode a PNG of ", frame.extent());
  return bytes;
}

void write_png(const Path& path, const Image& frame, const std::string& comment, int channels) {
  write_file(path, encode_png(frame, comment, channels));
}

}  // namespace phaseline::io
