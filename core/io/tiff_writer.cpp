#include "core/error.hpp"
#include "core/io/tiff.hpp"
#include "core/io/tiff_handle.hpp"

namespace phaseline::io {
namespace {

/// The file as libtiff sees it. A write of `blank` is skipped and its place noted.
class Stream {
 public:
  Stream(const Path& path, const void* blank) : file_(path, File::Mode::create), blank_(blank) {}

  TIFF* open(const char* mode, TIFFOpenOptions* options) {
    return TIFFClientOpenExt(
        "", mode, this, read, write, seek, [](thandle_t) { return 0; },
        [](thandle_t self) { return of(self).size_; }, nullptr, nullptr, options);
  }

  /// Exceptions cannot pass through libtiff, so they wait here.
  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

  FrameOffsets finish() {
    rethrow();
    file_.close();
    return std::move(skipped_);
  }

 private:
  static Stream& of(thandle_t self) { return *static_cast<Stream*>(self); }

  template <class Transfer>
  tmsize_t advance(tmsize_t bytes, const Transfer& transfer) {
    try {
      if (!transfer()) return -1;
    } catch (...) {
      failure_ = std::current_exception();
      return -1;
    }
    position_ += bytes;
    size_ = std::max(size_, position_);
    return bytes;
  }

  static tmsize_t read(thandle_t handle, void* data, tmsize_t bytes) {
    Stream& self = of(handle);
    return self.advance(bytes, [&] { return self.file_.read_at(self.position_, data, bytes); });
  }

  static tmsize_t write(thandle_t handle, void* data, tmsize_t bytes) {
    Stream& self = of(handle);
    return self.advance(bytes, [&] {
      if (data == self.blank_) {
        self.skipped_.push_back(self.position_);
      } else {
        self.file_.write_at(self.position_, data, bytes);
      }
      return true;
    });
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    Stream& self = of(handle);
    const toff_t base = whence == SEEK_END ? self.size_ : (whence == SEEK_CUR ? self.position_ : 0);
    return self.position_ = base + offset;
  }

  File file_;
  const void* blank_;
  toff_t position_ = 0;
  toff_t size_ = 0;
  FrameOffsets skipped_;
  std::exception_ptr failure_;
};

/// In ImageJ's form, so that Fiji shows the scale. It leaves out "images=", which would promise frames
/// without directories between them.
std::string describe(const Description& description) {
  std::string text = "ImageJ=1.11a\n";
  if (description.acquisition.pixel_size) text += "unit=micron\n";
  text += concat("phaseline_format=", output_format_version, "\n");
  Parameters lines{{"quantity", description.quantity}, {"value_unit", description.unit}};
  lines.insert(lines.end(), description.parameters.begin(), description.parameters.end());
  for (const auto& [key, value] : lines) {
    if (!value.empty()) text += concat(key, "=", replace_all(value, "\n", " "), "\n");
  }
  return text;
}

int sample_format(PixelType type) {
  if (is_complex(type)) return SAMPLEFORMAT_COMPLEXIEEEFP;
  if (!is_integer(type)) return SAMPLEFORMAT_IEEEFP;
  return name_of(type).starts_with('u') ? SAMPLEFORMAT_UINT : SAMPLEFORMAT_INT;
}

bool write_page(TIFF* tiff, const Image& frame, int channels, const Description& description, bool first) {
  bool good = true;
  const auto set = [&](std::uint32_t tag, auto value) { good = good && TIFFSetField(tiff, tag, value) == 1; };
  set(TIFFTAG_IMAGEWIDTH, frame.width() / channels);
  set(TIFFTAG_IMAGELENGTH, frame.height());
  set(TIFFTAG_ROWSPERSTRIP, frame.height());
  set(TIFFTAG_SAMPLESPERPIXEL, channels);
  set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * size_of(frame.type())));
  set(TIFFTAG_SAMPLEFORMAT, sample_format(frame.type()));
  set(TIFFTAG_PHOTOMETRIC, channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
  if (channels % 2 == 0) good = good && TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha) == 1;
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (const auto pixel = description.acquisition.pixel_size) {
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    set(TIFFTAG_XRESOLUTION, 1 / in(pixel->x, units::um));
    set(TIFFTAG_YRESOLUTION, 1 / in(pixel->y, units::um));
  }
  if (first) {
    set(TIFFTAG_SOFTWARE, "phaseline");
    set(TIFFTAG_IMAGEDESCRIPTION, describe(description).c_str());
  }
  return good && TIFFWriteRawStrip(tiff, 0, frame.data(), static_cast<tmsize_t>(frame.bytes())) >= 0 &&
         TIFFWriteDirectory(tiff) == 1;
}

/// `pixels` has all the frames, or is one blank frame that stands for each of them.
FrameOffsets write_pages(const Path& path, const Image& pixels, int channels, int frames, bool blank,
                         const Description& description) {
  constexpr double classic_limit = 4.2e9;
  const bool big = static_cast<double>(pixels.frame(0).bytes() + 512) * frames > classic_limit;
  Stream stream(path, blank ? pixels.data() : nullptr);
  {
    const TiffHandle handle([&](TIFFOpenOptions* options) { return stream.open(big ? "w8" : "w", options); });
    for (int frame = 0; frame < frames; ++frame) {
      if (handle.get() != nullptr &&
          write_page(handle.get(), pixels.frame(blank ? 0 : frame), channels, description, frame == 0))
        continue;
      stream.rethrow();
      throw OutputError("cannot write ", path.string(), ": ", handle.error());
    }
  }
  return stream.finish();
}

}  // namespace

void write_tiff(const Path& path, const Image& image, const Description& description, int channels) {
  image.require(Memory::host, image.extent(), image.type());
  write_pages(path, image, channels, image.frames(), false, description);
}

FrameOffsets lay_out_tiff(const Path& path, const StackLayout& layout, const Description& description) {
  FrameOffsets offsets = write_pages(path, Image(layout.format.stored_extent(), layout.format.type),
                                     layout.format.channels, layout.frames(), true, description);
  if (std::ssize(offsets) != layout.frames())
    throw OutputError("cannot lay out ", path.string(), " with this libtiff");
  return offsets;
}

}  // namespace phaseline::io
