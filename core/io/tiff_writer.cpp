#include "core/io/tiff.hpp"
#include "core/io/tiff_handle.hpp"

namespace phaseline::io {
namespace {

/// A write of `blank` is skipped.
class TiffOutput final : public TiffClient {
 public:
  TiffOutput(const Path& path, const void* blank) : TiffClient(path, File::Mode::create), blank_(blank) {}

 private:
  std::size_t write(toff_t position, void* data, std::size_t bytes) override {
    return data == blank_ ? bytes : TiffClient::write(position, data, bytes);
  }

  const void* blank_;
};

/// In ImageJ's form, so that Fiji shows the scale. "images=" promises frames that lie back to back.
std::string describe(const Description& description, int frames) {
  std::string text = "ImageJ=1.11a\n";
  if (frames > 1) text += concat("images=", frames, "\nslices=", frames, "\n");
  if (description.acquisition.pixel_size) {
    text += "unit=micron\n";
    if (const auto spacing = description.acquisition.slice_spacing)
      text += concat("spacing=", format_number(in(*spacing, units::um), 12), "\n");
  }
  text += concat("phaseline_format=", output_format_version, "\n");
  Parameters lines{{"quantity", description.quantity}, {"value_unit", description.unit}};
  std::ranges::copy(to_parameters(description.acquisition.orientation), std::back_inserter(lines));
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

/// Only the first page has a `text`.
bool set_tags(TIFF* tiff, const Image& frame, int channels, std::optional<Lengths> pixel,
              const std::string& text) {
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
  if (pixel) {
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    set(TIFFTAG_XRESOLUTION, 1 / in(pixel->x, units::um));
    set(TIFFTAG_YRESOLUTION, 1 / in(pixel->y, units::um));
  }
  if (!text.empty()) {
    set(TIFFTAG_SOFTWARE, "phaseline");
    set(TIFFTAG_IMAGEDESCRIPTION, text.c_str());
  }
  return good;
}

/// `pixels` has all the frames, or is one blank frame that stands for each of them. As in ImageJ's own files,
/// the first directory comes first, then all pixels, and then the other directories.
FrameOffsets write_pages(const Path& path, const Image& pixels, int channels, int frames, bool blank,
                         const Description& description) {
  constexpr double classic_limit = 4.2e9;
  constexpr std::size_t directory_bytes = 512;
  const std::string text = describe(description, frames);
  const std::uint64_t frame_bytes = pixels.frame(0).bytes();
  const std::uint64_t first = directory_bytes + text.size() / 64 * 64;
  const bool is_big = static_cast<double>(frame_bytes + directory_bytes) * frames > classic_limit;
  TiffOutput output(path, blank ? pixels.data() : nullptr);
  FrameOffsets offsets;
  {
    const TiffHandle handle = output.open(is_big ? "w8" : "w");
    const auto check = [&](bool is_done) {
      output.rethrow();
      if (!is_done)
        throw OutputError("cannot write ", path.string(), ": ",
                          handle.error("libtiff put a frame out of place"));
    };
    TIFF* tiff = handle.get();
    check(tiff != nullptr);
    std::uint64_t next_directory = output.end();
    for (int index = 0; index < frames; ++index) {
      const Image frame = pixels.frame(blank ? 0 : index);
      check(set_tags(tiff, frame, channels, description.acquisition.pixel_size, index == 0 ? text : ""));
      output.end() = offsets.emplace_back(first + index * frame_bytes);
      check(TIFFWriteRawStrip(tiff, 0, frame.data(), static_cast<tmsize_t>(frame_bytes)) >= 0);
      check(TIFFGetStrileOffset(tiff, 0) == offsets.back());
      output.end() = next_directory;
      check(TIFFWriteDirectory(tiff) == 1 && (index > 0 || output.end() <= first));
      next_directory = index == 0 ? first + frames * frame_bytes : output.end();
    }
  }
  output.file().extend_to(first + frames * frame_bytes);
  output.file().close();
  return offsets;
}

}  // namespace

void write_tiff(const Path& path, const Image& image, const Description& description, int channels) {
  image.require(Memory::host, image.extent(), image.type());
  write_pages(path, image, channels, image.frames(), false, description);
}

FrameOffsets lay_out_tiff(const Path& path, const StackLayout& layout, const Description& description) {
  return write_pages(path, Image(layout.format.stored_extent(), layout.format.type), layout.format.channels,
                     layout.frames(), true, description);
}

}  // namespace phaseline::io
