#include <png.h>

#include <bit>
#include <cstdio>

#include <cstring>
#include "core/error.hpp"
#include "core/io/png.hpp"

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
    if (setjmp(png_jmpbuf(png_)) != 0) {
      throw InputError(name_, " is damaged: ", std::feof(file_.get()) != 0 ? "it ends early" : error_);
    }
    calls();
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::string error_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  int passes_ = 1;
};

class PngFrame final : public FrameSource {
 public:
  explicit PngFrame(Path path) : path_(std::move(path)), format_(Decoder(path_).read_format()) {}

  [[nodiscard]] int frames() const override { return 1; }
  [[nodiscard]] FrameFormat format() const override { return format_; }

  void read_into(int /*index*/, const Image& frame) const override {
    frame.require(Memory::host, format_.stored_extent(), format_.type);
    Decoder decoder(path_);
    if (decoder.read_format() != format_)
      throw InputError(path_.string(), " has changed since it was opened");
    decoder.read_pixels(frame);
  }

 private:
  Path path_;
  FrameFormat format_;
};

}  // namespace

Recording open_png(const Path& path) {
  const SharedSource frame = std::make_shared<PngFrame>(path);
  return {.layout = "PNG", .stored = frame, .scan = {frame}};
}

}  // namespace phaseline::io
