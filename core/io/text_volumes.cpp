// NRRD and MetaImage, whose headers are lines of text.
#include <cmath>

#include "core/io/array_header.hpp"
#include "core/io/key_values.hpp"

namespace phaseline::io {
namespace {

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

}  // namespace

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

}  // namespace phaseline::io
