#include "core/io/tiff.hpp"

#include <bit>
#include <cstring>

#include "core/io/tiff_description.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline::io {
namespace {

/// A file that seems to begin with one of its pages, since libtiff walks through all before any other.
class TiffFromPage final : public TiffClient {
 public:
  TiffFromPage(const Path& path, std::uint64_t directory)
      : TiffClient(path, File::Mode::read), header_(read_start(path, 16)) {
    header_.resize(16);
    const bool is_big_endian = header_[0] == 'M';
    const std::size_t size = header_[is_big_endian ? 3 : 2] == TIFF_VERSION_BIG ? 8 : 4;
    header_.resize(2 * size);
    std::memcpy(&header_[size], &directory, size);
    if (is_big_endian) std::ranges::reverse(std::span(header_).subspan(size));
  }

 private:
  std::size_t read(toff_t position, void* data, std::size_t bytes) override {
    if (position > header_.size() || bytes > header_.size() - position)
      return TiffClient::read(position, data, bytes);
    std::memcpy(data, &header_[position], bytes);
    return bytes;
  }

  std::string header_;
};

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

/// Decodes the strips or tiles of the current page that hold these rows. False if one is damaged.
bool decode_rows(TIFF* tiff, const FrameFormat& format, int first_row, const Image& frame) {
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
        const std::uint32_t own = index++;
        const int begin = std::max(first_row - top, 0);
        const int end = std::min(first_row + frame.height() - top, rows);
        if (begin >= end) continue;
        const tmsize_t got = read_block(tiff, own, buffer.data(), static_cast<tmsize_t>(buffer.bytes()));
        if (got < buffer.extent().index(0, rows)) return false;
        const int count = std::min(block.width, extent.width - left) * samples;
        for (int y = begin; y < end; ++y) {
          const std::int64_t at = extent.index(left, top + y - first_row) * format.channels + plane;
          copy_samples(buffer.row<std::uint8_t>(y), bits, count, pixels + at * size, size, planes);
        }
      }
    }
  }
  return true;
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
      throw damaged_frame(path, std::ssize(pages), handle.error("the pages form a loop"));
  }
  require(!pages.empty(), path.string(), " holds only thumbnails");
  return pages;
}

void read_page(const Path& path, int index, Page page, const FrameFormat& format, int first_row,
               const Image& rows) {
  TiffFromPage file(path, page.directory);
  const TiffHandle handle = file.open("rmc");
  if (handle.get() == nullptr || page_format(handle.get(), path.string()) != format ||
      !decode_rows(handle.get(), format, first_row, rows))
    throw damaged_frame(path, index, handle.error("its strips or tiles do not fit its size"));
}

SharedSource page_source(const Path& path, const TiffHandle& handle, const TiffDescription& description,
                         std::vector<std::string>& notes) {
  const std::uint64_t file_bytes = File(path, File::Mode::read).size();
  FrameFormat format = page_format(handle.get(), path.string());
  const bool swapped = TIFFIsByteSwapped(handle.get()) != 0;
  const std::int64_t declared = description.frames(format);
  const std::uint64_t first = std::min(plain_offset(handle.get(), format), file_bytes);
  std::vector<Page> pages;
  try {
    pages = list_pages(path, handle, format);
  } catch (const InputError&) {
    // With the directories after all pixels, a file that is cut short fails at the second, wherever the cut
    // is.
    const auto whole = static_cast<std::int64_t>((file_bytes - first) /
                                                 Image::bytes_for(format.stored_extent(), format.type, 1));
    if (first != 0 && whole < declared)
      throw damaged_frame(path, whole, "the file ends before its ", format, " pixels do");
    throw;
  }
  const std::uint64_t bytes = Image::bytes_for(format.stored_extent(), format.type, 1);
  if (declared > std::ssize(pages) && (pages.size() > 1 || pages[0].plain_offset == 0)) {
    notes.push_back(concat(path, " says that it has ", declared, " frames, but has only the ", pages.size(),
                           " that are read"));
  } else if (declared > std::ssize(pages)) {
    checked_extent(format.extent.width, format.extent.height, declared, path.string());
    // A stack above 4 GB may have one directory, and its frames back to back.
    while (std::ssize(pages) < declared && pages.back().plain_offset < file_bytes)
      pages.push_back({0, pages.back().plain_offset + bytes});
  }
  for (int index = 0; index < std::ssize(pages); ++index) {
    const std::uint64_t offset = pages[index].plain_offset;
    if (offset != 0 && (offset > file_bytes || bytes > file_bytes - offset))
      throw damaged_frame(path, index, "the file ends before its ", format, " pixels do");
  }
  return make_row_source(
      static_cast<int>(pages.size()), format, [=](int index, int first_row, const Image& rows) {
        const Page page = pages.at(index);
        if (page.plain_offset == 0) return read_page(path, index, page, format, first_row, rows);
        const std::uint64_t offset = page.plain_offset + first_row * (bytes / format.extent.height);
        if (!File(path, File::Mode::read).read_at(offset, rows.data(), rows.bytes()))
          throw damaged_frame(path, index, "the file ends too soon");
        if (swapped) swap_byte_order(rows);
      });
}

}  // namespace

Recording open_tiff(const Path& path) {
  const TiffHandle handle = open_for_reading(path);
  if (handle.get() == nullptr)
    throw InputError(path.string(), ", frame 0 is damaged, or the file is no TIFF: ", handle.error());
  const TiffDescription description(handle.get());
  const KeyValues& own = description.imagej();
  std::vector<std::string> notes;
  Recording recording = recording_of("TIFF", page_source(path, handle, description, notes), path);
  recording.notes = notes;
  recording.acquisition.pixel_size = description.pixel_size();
  recording.acquisition.slice_spacing = description.slice_spacing();
  recording.acquisition.orientation = orientation_from([&](const std::string& key) { return own.text(key); });
  recording.quantity = own.text("quantity");
  take_history(recording, [&](const std::string& key) { return own.text(key); });
  recording.unit = own.text("value_unit");
  return recording;
}

bool is_own_tiff(const Path& path) {
  const TiffHandle handle = open_for_reading(path);
  const char* software = handle.get() ? field<const char*>(handle.get(), TIFFTAG_SOFTWARE) : nullptr;
  return software != nullptr && std::string_view(software) == "phaseline";
}

}  // namespace phaseline::io
