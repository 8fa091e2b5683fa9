#include "core/io/tiff.hpp"

#include <tiffio.h>

#include <bit>
#include <cstdarg>
#include <cstring>

#include "core/error.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline::io {
namespace {

/// An open TIFF whose errors are kept for an exception. Warnings, mostly of private tags, are dropped.
class TiffHandle {
 public:
  /// open(options) returns what one of libtiff's TIFF...OpenExt functions does.
  template <class Open>
  explicit TiffHandle(const Open& open) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), remember, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), remember, nullptr);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), tmsize_t{1} << 32U);
    tiff_.reset(open(options.get()));
  }
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  /// The last error, if there was one.
  [[nodiscard]] std::string error(const char* otherwise = "") const {
    return error_.empty() ? otherwise : error_;
  }

 private:
  static int remember(TIFF* /*tiff*/, void* error, const char* /*module*/, const char* format,
                      va_list arguments) {
    std::array<char, 256> text{};
    if (error != nullptr && std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
      *static_cast<std::string*>(error) = text.data();
    return 1;
  }

  std::string error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

template <class T>
T field(TIFF* tiff, std::uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);  // An absent tag with no default leaves zero.
  return value;
}

TiffHandle open_for_reading(const Path& path) {
  // Not mapped: a file that shrinks under a mapping kills the process.
  return TiffHandle([&](TIFFOpenOptions* options) { return TIFFOpenExt(path.c_str(), "rmc", options); });
}

PixelType pixel_type(TIFF* tiff, const std::string& name) {
  using enum PixelType;
  const auto bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const auto kind = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  const auto first_with_bits = [&](std::initializer_list<PixelType> types, bool packed) {
    for (const PixelType type : types) {
      if (8 * size_of(type) == bits || (packed && bits > 0 && bits < 32 && 8 * size_of(type) > bits))
        return type;
    }
    throw InputError(name, " has pixels of ", bits, " bits in sample format ", kind,
                     ", which cannot be read");
  };
  switch (kind) {
    case SAMPLEFORMAT_INT: return first_with_bits({int8, int16, int32, int64}, false);
    case SAMPLEFORMAT_IEEEFP: return first_with_bits({float16, float32, float64}, false);
    case SAMPLEFORMAT_COMPLEXIEEEFP: return first_with_bits({complex64, complex128}, false);
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID: return first_with_bits({uint8, uint16, uint32, uint64}, bits != 24);
    default: return first_with_bits({}, false);
  }
}

FrameFormat page_format(TIFF* tiff, const std::string& name) {
  const int channels = field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  if (channels < 1 || channels > 4) throw InputError(name, " has ", channels, " channels; the limit is 4");
  if (field<std::uint32_t>(tiff, TIFFTAG_IMAGEDEPTH) > 1)
    throw InputError(name, " is a volume in one page, which cannot be read");
  const auto photometric = field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC);
  if (photometric == PHOTOMETRIC_YCBCR) throw InputError(name, " is in YCbCr colour, which cannot be read");
  return {checked_extent(field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                         field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH), 1, name),
          pixel_type(tiff, name), channels};
}

/// Where the page's pixels are if they lie in one piece as they will in memory, and otherwise zero.
std::uint64_t plain_offset(TIFF* tiff, const FrameFormat& format) {
  if (TIFFIsTiled(tiff) != 0 || field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE ||
      field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE) != 8 * size_of(format.type) ||
      field<std::uint16_t>(tiff, TIFFTAG_FILLORDER) != FILLORDER_MSB2LSB ||
      (format.channels > 1 && field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) != PLANARCONFIG_CONTIG)) {
    return 0;
  }
  const std::uint64_t first = TIFFGetStrileOffset(tiff, 0);
  const std::uint64_t strip_bytes = TIFFStripSize64(tiff);
  for (std::uint32_t strip = 1; strip < TIFFNumberOfStrips(tiff); ++strip) {
    if (TIFFGetStrileOffset(tiff, strip) != first + strip * strip_bytes) return 0;
  }
  return first;
}

/// Copies `count` samples of `bits` each to every `stride`-th pixel of `out`, which take `size` bytes each.
void copy_samples(const std::uint8_t* in, int bits, int count, std::uint8_t* out, std::size_t size,
                  int stride) {
  const bool whole = static_cast<std::size_t>(bits) == 8 * size;
  if (whole && stride == 1) {
    std::memcpy(out, in, count * size);
    return;
  }
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    std::uint32_t value = 0;
    for (std::size_t bit = i * bits; !whole && bit < (i + 1) * bits; ++bit)
      value = value << 1U | (in[bit / 8] >> (7 - bit % 8) & 1U);
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(out + i * stride * size, whole ? static_cast<const void*>(in + i * size) : &value, size);
  }
}

/// Decodes the strips or tiles of the current page. False if one is damaged.
bool decode_page(TIFF* tiff, const FrameFormat& format, const Image& frame) {
  const Extent extent = format.extent;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const std::uint64_t block_width = tiled ? field<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : extent.width;
  const std::uint64_t block_height =
      tiled ? field<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
            : std::min<std::uint32_t>(field<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP), extent.height);
  // A tile may overhang the frame, but only a damaged header makes it far larger.
  if (block_width == 0 || block_height == 0 || block_width > extent.width + 4096U ||
      block_height > extent.height + 4096U)
    return false;
  const Extent block{static_cast<int>(block_width), static_cast<int>(block_height)};
  const int planes =
      field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? format.channels : 1;
  const int samples = format.channels / planes;
  const int bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const std::size_t size = size_of(format.type);
  const Image buffer({kernels::divide_up(block.width * samples * bits, 8), block.height}, PixelType::uint8);
  const auto read_block = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  auto* const pixels = frame.data<std::uint8_t>();
  std::uint32_t index = 0;
  for (int plane = 0; plane < planes; ++plane) {
    for (int top = 0; top < extent.height; top += block.height) {
      const int rows = std::min(block.height, extent.height - top);
      for (int left = 0; left < extent.width; left += block.width) {
        const tmsize_t got = read_block(tiff, index++, buffer.data(), static_cast<tmsize_t>(buffer.bytes()));
        if (got < buffer.extent().index(0, rows)) return false;
        const int count = std::min(block.width, extent.width - left) * samples;
        for (int y = 0; y < rows; ++y) {
          const std::int64_t at = extent.index(left, top + y) * format.channels + plane;
          copy_samples(buffer.row<std::uint8_t>(y), bits, count, pixels + at * size, size, planes);
        }
      }
    }
  }
  return true;
}

/// The value of a key in the description that ImageJ writes; empty if there is none.
std::string imagej_value(TIFF* tiff, const std::string& key) {
  const char* description = field<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION);
  if (description == nullptr || !std::string_view(description).starts_with("ImageJ=")) return {};
  for (const std::string& line : split(description, '\n')) {
    if (line.starts_with(key + "=")) return line.substr(key.size() + 1);
  }
  return {};
}

/// Only a scale set in ImageJ's way counts: other programs write a printer's resolution in the same tags.
std::optional<Lengths> pixel_size(TIFF* tiff) {
  const std::string unit = replace_all(imagej_value(tiff, "unit"), "\\u00B5", "u");
  const double x = field<float>(tiff, TIFFTAG_XRESOLUTION);
  const double y = field<float>(tiff, TIFFTAG_YRESOLUTION);
  const bool metric = unit == "micron" || unit == "um" || unit == "nm" || unit == "mm";
  if (!metric || !(x > 0 && y > 0)) return std::nullopt;
  return Lengths{parse_unit<Length>(unit) / x, parse_unit<Length>(unit) / y};
}

InputError damaged(const Path& path, std::size_t index, const auto&... cause) {
  return InputError(path.string(), ", frame ", index, " is damaged: ", cause...);
}

struct Page {
  std::uint64_t directory;
  std::uint64_t plain_offset;
};

/// All but the thumbnails. Sets `format` to theirs.
std::vector<Page> list_pages(const Path& path, const TiffHandle& handle, FrameFormat& format) {
  TIFF* tiff = handle.get();
  std::vector<Page> pages;
  while (true) {
    if ((field<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0) {
      const std::string name = concat(path.string(), ", frame ", pages.size());
      const FrameFormat own = page_format(tiff, name);
      if (pages.empty()) format = own;
      require(own == format, name, " is ", own, ", but frame 0 is ", format);
      pages.push_back({TIFFCurrentDirOffset(tiff), plain_offset(tiff, format)});
    }
    if (TIFFLastDirectory(tiff) != 0) break;
    if (TIFFReadDirectory(tiff) == 0)
      throw damaged(path, pages.size(), handle.error("the pages form a loop"));
  }
  require(!pages.empty(), path.string(), " holds only thumbnails");
  return pages;
}

void read_page(const Path& path, int index, Page page, const FrameFormat& format, const Image& frame) {
  const TiffHandle handle = open_for_reading(path);
  if (handle.get() == nullptr || TIFFSetSubDirectory(handle.get(), page.directory) == 0 ||
      page_format(handle.get(), path.string()) != format || !decode_page(handle.get(), format, frame))
    throw damaged(path, index, handle.error("its strips or tiles do not fit its size"));
}

SharedSource page_source(const Path& path, const TiffHandle& handle, std::uint64_t file_bytes) {
  FrameFormat format = page_format(handle.get(), path.string());
  const bool swapped = TIFFIsByteSwapped(handle.get()) != 0;
  const auto declared = to_integer(imagej_value(handle.get(), "images")).value_or(0);
  std::vector<Page> pages = list_pages(path, handle, format);
  const std::uint64_t bytes = Image::bytes_for(format.stored_extent(), format.type, 1);
  if (declared > std::ssize(pages)) {
    checked_extent(format.extent.width, format.extent.height, declared, path.string());
    if (pages.size() > 1 || pages[0].plain_offset == 0)
      throw damaged(path, pages.size(), "the file should have ", declared, " frames");
    // ImageJ gives a stack above 4 GB one directory, and its frames back to back.
    while (std::ssize(pages) < declared && pages.back().plain_offset < file_bytes)
      pages.push_back({0, pages.back().plain_offset + bytes});
  }
  for (std::size_t index = 0; index < pages.size(); ++index) {
    const std::uint64_t offset = pages[index].plain_offset;
    if (offset != 0 && (offset > file_bytes || bytes > file_bytes - offset))
      throw damaged(path, index, "the file ends before its ", format, " pixels do");
  }
  return make_source(static_cast<int>(pages.size()), format, [=](int index, const Image& frame) {
    frame.require(Memory::host, format.stored_extent(), format.type);
    const Page page = pages.at(index);
    if (page.plain_offset == 0) return read_page(path, index, page, format, frame);
    if (!File(path, File::Mode::read).read_at(page.plain_offset, frame.data(), bytes))
      throw damaged(path, index, "the file ends too soon");
    if (swapped) swap_byte_order(frame);
  });
}

/// The file as libtiff sees it. A write of `blank` is skipped and its place noted.
class Output {
 public:
  Output(const Path& path, const void* blank) : file_(path, File::Mode::create), blank_(blank) {}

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
  static Output& of(thandle_t self) { return *static_cast<Output*>(self); }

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
    Output& self = of(handle);
    return self.advance(bytes, [&] { return self.file_.read_at(self.position_, data, bytes); });
  }

  static tmsize_t write(thandle_t handle, void* data, tmsize_t bytes) {
    Output& self = of(handle);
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
    Output& self = of(handle);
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
  Output stream(path, blank ? pixels.data() : nullptr);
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

Recording open_tiff(const Path& path) {
  const std::uint64_t file_bytes = File(path, File::Mode::read).size();
  const TiffHandle handle = open_for_reading(path);
  if (handle.get() == nullptr)
    throw InputError(path.string(), ", frame 0 is damaged, or the file is no TIFF: ", handle.error());
  Recording recording{.layout = "TIFF"};
  recording.acquisition.pixel_size = pixel_size(handle.get());
  recording.quantity = imagej_value(handle.get(), "quantity");
  recording.unit = imagej_value(handle.get(), "value_unit");
  recording.stored = recording.scan.projections = page_source(path, handle, file_bytes);
  return recording;
}

bool is_own_tiff(const Path& path) {
  const TiffHandle handle = open_for_reading(path);
  const char* software = handle.get() ? field<const char*>(handle.get(), TIFFTAG_SOFTWARE) : nullptr;
  return software != nullptr && std::string_view(software) == "phaseline";
}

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
