#include "core/io/arrays.hpp"

#include <nifti/nifti1.h>
#include <nifti/nifti2.h>

#include <cmath>
#include <cstring>

#include "core/io/key_values.hpp"
#include "core/io/stream.hpp"

namespace phaseline::io {
namespace {

constexpr std::size_t largest_array_header = 1U << 20U;

/// From the axis that varies fastest.
using Sizes = std::vector<std::int64_t>;
using Spellings = std::initializer_list<std::pair<PixelType, std::string_view>>;

Sizes sizes_in(std::string_view text) {
  Sizes sizes;
  for (const std::string& word : words_in(text, " \t,")) sizes.push_back(to_integer(word).value_or(0));
  return sizes;
}

/// Each type has its spellings between bars.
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

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string& word : words_in(text, " \t,")) numbers.push_back(to_number(word).value_or(0));
  return numbers;
}

/// The values that follow a text header, or lie in the file that it names, after `skipped` bytes. With -1 for
/// those, they end with the file.
Recording open_after_header(const char* layout, const Path& path, std::size_t header_bytes,
                            const std::string& data_file, std::int64_t skipped, bool is_packed,
                            const Sizes& sizes, PixelType type, bool is_big_endian) {
  require(lowercase(data_file).find("list") != 0 || is_present(path.parent_path() / data_file), path.string(),
          " lists a file for each slice; name those files, with --raw if they have no header");
  const Path file = data_file.empty() ? path : path.parent_path() / data_file;
  Stream start(file, data_file.empty() ? header_bytes : 0, is_packed);
  if (skipped == -1 && !is_packed) {
    auto bytes = static_cast<double>(size_of(type));
    for (const std::int64_t size : sizes) bytes *= static_cast<double>(size);
    const auto rest =
        static_cast<double>(File(file, File::Mode::read).size() - (data_file.empty() ? header_bytes : 0));
    skipped = static_cast<std::int64_t>(std::clamp(rest - bytes, 0.0, rest));
  }
  require(skipped >= 0 && start.skip(skipped), file.string(), " is damaged: it ends before its values begin");
  Recording recording = recording_of(layout, array_frames(start, sizes, type, is_big_endian, path), path);
  if (file != path) recording.linked_files = {file};
  return recording;
}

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

/// value · slope + intercept, in single precision.
SharedSource rescaled(const SharedSource& stored, double slope, double intercept) {
  return make_source(stored->frames(), {stored->format().extent}, [=](int index, const Image& frame) {
    std::ranges::transform(to_doubles(stored->read(index)), frame.data<float>(),
                           [&](double value) { return static_cast<float>(value * slope + intercept); });
  });
}

template <class Header>
Recording open_nifti_as(const Path& path, Stream stream, bool is_swapped) {
  using enum PixelType;
  const auto ordered = [is_swapped](auto value) {
    if (is_swapped) std::ranges::reverse(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  };
  Header header{};
  require(stream.read(&header, sizeof header), path.string(), " is damaged: it ends in its header");
  require(header.magic[1] == '+', path.string(), " is the header of a NIfTI pair; save it as one .nii file");
  const auto rank = ordered(header.dim[0]);
  const auto offset = static_cast<double>(ordered(header.vox_offset));
  require(rank >= 1 && rank <= 7 && offset >= sizeof header && offset < 1e12 &&
              stream.skip(static_cast<std::uint64_t>(offset) - sizeof header),
          path.string(), " is damaged: its header is not NIfTI's");
  Sizes sizes;
  std::vector<double> steps;
  for (int axis = 1; axis <= rank; ++axis) sizes.push_back(ordered(header.dim[axis]));
  for (int axis = 1; axis <= rank && axis <= 3; ++axis)
    steps.push_back(std::abs(ordered(header.pixdim[axis])));
  static const std::map<int, PixelType> types{
      {DT_INT8, int8},       {DT_UINT8, uint8},    {DT_INT16, int16}, {DT_UINT16, uint16},
      {DT_INT32, int32},     {DT_UINT32, uint32},  {DT_INT64, int64}, {DT_UINT64, uint64},
      {DT_FLOAT32, float32}, {DT_FLOAT64, float64}};
  const int code = ordered(header.datatype);
  require(types.contains(code), path.string(), " holds values of NIfTI's type ", code,
          ", which cannot be read as pixels");
  SharedSource frames = array_frames(stream, sizes, types.at(code), is_swapped, path);
  const double slope = ordered(header.scl_slope);
  const double intercept = ordered(header.scl_inter);
  if (std::isnormal(slope) && std::isfinite(intercept) && (slope != 1 || intercept != 0))
    frames = rescaled(frames, slope, intercept);
  Recording recording = recording_of("NIfTI", frames, path);
  const std::map<int, Length> lengths{
      {NIFTI_UNITS_METER, units::m}, {NIFTI_UNITS_MM, units::mm}, {NIFTI_UNITS_MICRON, units::um}};
  if (const auto unit = lengths.find(XYZT_TO_SPACE(ordered(header.xyzt_units))); unit != lengths.end())
    set_spacing(recording, steps, unit->second);
  return recording;
}

}  // namespace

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

Recording open_nrrd(const Path& path) {
  using enum PixelType;
  const std::string start = read_start(path, largest_array_header);
  const std::size_t blank = std::min(start.find("\n\n"), start.find("\n\r\n"));
  const KeyValues header(start.substr(0, blank), ':');
  const std::string data_file = header.text("data file", header.text("datafile"));
  require(blank != std::string::npos || !data_file.empty(), path.string(),
          " is damaged: it ends in its header");
  const std::string encoding = lowercase(header.text("encoding"));
  require((encoding == "raw" || encoding.starts_with("gz")) && header.count("line skip").value_or(0) == 0,
          path.string(), " is NRRD in the encoding ", quote(encoding),
          ", or skips lines; save it as raw or gzip");
  const PixelType type = type_spelt(
      lowercase(header.text("type")),
      {{int8, "signed char|int8|int8_t"},
       {uint8, "uchar|unsigned char|uint8|uint8_t"},
       {int16, "short|short int|signed short|signed short int|int16|int16_t"},
       {uint16, "ushort|unsigned short|unsigned short int|uint16|uint16_t"},
       {int32, "int|signed int|int32|int32_t"},
       {uint32, "uint|unsigned int|uint32|uint32_t"},
       {int64, "longlong|long long|long long int|signed long long|signed long long int|int64|int64_t"},
       {uint64, "ulonglong|unsigned long long|unsigned long long int|uint64|uint64_t"},
       {float32, "float"},
       {float64, "double"}},
      path);
  const Sizes sizes = sizes_in(header.text("sizes"));
  const std::string kinds = lowercase(header.text("kinds", "domain"));
  require(sizes.size() < 3 || sizes[0] == 1 || kinds.starts_with("domain") || kinds.starts_with("space") ||
              kinds.starts_with("???"),
          path.string(), " has several values for each voxel (", quote(kinds), "); save one of them");
  const std::int64_t skipped =
      to_integer(header.text("byte skip", header.text("byteskip", "0"))).value_or(-2);
  Recording recording =
      open_after_header("NRRD", path, data_file.empty() ? start.find('\n', blank + 1) + 1 : 0, data_file,
                        skipped, encoding != "raw", sizes, type, lowercase(header.text("endian")) == "big");
  std::vector<double> steps = numbers_in(header.text("spacings"));
  for (const std::string& direction : words_in(header.text("space directions"), "()")) {
    const std::vector<double> parts = numbers_in(direction);
    if (parts.size() > 1) steps.push_back(std::hypot(parts[0], parts[1], parts.size() > 2 ? parts[2] : 0));
  }
  const std::vector<std::string> units = words_in(header.text("space units", header.text("units")), "\" ");
  try {
    if (!units.empty()) set_spacing(recording, steps, parse_unit<Length>(units[0]));
  } catch (const InputError& error) {
    recording.notes.push_back(concat("the spacing of ", path, " is not used: ", error.what()));
  }
  return recording;
}

Recording open_metaimage(const Path& path) {
  using enum PixelType;
  const std::string start = read_start(path, largest_array_header);
  const std::size_t last = start.find("ElementDataFile");
  require(last != std::string::npos, path.string(), " is damaged: its header has no ElementDataFile");
  const std::size_t end = std::min(start.find('\n', last), start.size() - 1) + 1;
  const KeyValues header(start.substr(0, end), '=');
  const auto is_set = [&](const char* key) { return lowercase(header.text(key)) == "true"; };
  require(header.count("elementnumberofchannels").value_or(1) == 1, path.string(),
          " has several values for each voxel; save one of them");
  require(lowercase(header.text("binarydata")) != "false", path.string(),
          " is MetaImage with its values as text; save it as binary");
  const PixelType type = type_spelt(lowercase(header.text("elementtype")),
                                    {{int8, "met_char"},
                                     {uint8, "met_uchar"},
                                     {int16, "met_short"},
                                     {uint16, "met_ushort"},
                                     {int32, "met_int|met_long"},
                                     {uint32, "met_uint|met_ulong"},
                                     {int64, "met_long_long"},
                                     {uint64, "met_ulong_long"},
                                     {float32, "met_float"},
                                     {float64, "met_double"}},
                                    path);
  const std::string data_file = header.text("elementdatafile");
  Recording recording =
      open_after_header("MetaImage", path, end, lowercase(data_file) == "local" ? "" : data_file,
                        to_integer(header.text("headersize", "0")).value_or(-2), is_set("compresseddata"),
                        sizes_in(header.text("dimsize")), type,
                        is_set("binarydatabyteordermsb") || is_set("elementbyteordermsb"));
  // ITK's lengths are millimetres, and it writes 1 for a spacing that nobody has set.
  const std::vector<double> steps = numbers_in(header.text("elementspacing", header.text("elementsize")));
  if (std::ranges::count(steps, 1) < std::ssize(steps)) set_spacing(recording, steps, units::mm);
  return recording;
}

Recording open_nifti(const Path& path) {
  const Stream stream(path);
  std::uint32_t header_bytes = 0;
  require(Stream(stream).read(&header_bytes, sizeof header_bytes), path.string(),
          " is damaged: it ends in its header");
  const bool is_swapped = header_bytes > 0xffff;
  if ((is_swapped ? __builtin_bswap32(header_bytes) : header_bytes) == sizeof(nifti_2_header))
    return open_nifti_as<nifti_2_header>(path, stream, is_swapped);
  return open_nifti_as<nifti_1_header>(path, stream, is_swapped);
}

}  // namespace phaseline::io
