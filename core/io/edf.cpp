#include "core/io/edf.hpp"

#include "core/io/codecs.hpp"
#include "core/io/stream.hpp"

namespace phaseline::io {
namespace {

constexpr std::size_t largest_header = 1U << 20U;

/// The next header, or nothing at the end of the file.
std::optional<KeyValues> read_header(Stream& stream) {
  for (std::size_t size = 2048; size <= largest_header; size *= 2) {
    const std::string text = stream.peek(size);
    const std::size_t begin = text.find_first_not_of(std::string_view("\n\r \0", 4));
    const std::size_t brace = std::min(text.find("}\n"), text.find("}\r\n"));
    require(begin == std::string::npos || text[begin] == '{', "it has no header");
    if (brace != std::string::npos && stream.skip(text.find('\n', brace) + 1))
      return KeyValues(replace_all(text.substr(begin + 1, brace - begin - 1), ";", "\n"), '=');
    if (text.size() == size) continue;
    require(begin == std::string::npos, "the file ends in its header");
    return std::nullopt;
  }
  throw InputError("its header is beyond the limit of ", format_bytes(largest_header));
}

PixelType pixel_type(const std::string& spelling, const std::string& name) {
  using enum PixelType;
  static const std::vector<std::pair<PixelType, std::string>> spellings{
      {int8, " signedbyte signed8 "},
      {uint8, " unsignedbyte unsigned8 unsignedchar "},
      {int16, " signedshort signed16 "},
      {uint16, " unsignedshort unsigned16 unsignedshortinteger "},
      {int32, " signedinteger signed32 signedlong "},
      {uint32, " unsignedinteger unsigned32 unsignedlong "},
      {int64, " signed64 "},
      {uint64, " unsigned64 "},
      {float32, " floatvalue float floatieee32 float32 "},
      {float64, " doublevalue double doubleieee64 floatieee64 "}};
  for (const auto& [type, words] : spellings) {
    if (words.find(" " + spelling + " ") != std::string::npos) return type;
  }
  throw InputError(name, " has the unknown DataType ", quote(spelling));
}

/// The pixels that follow one header.
struct Block {
  FrameFormat format;
  int frames;
  bool big_endian;
  bool is_packed;
  std::uint64_t bytes;
};

Block describe_block(const KeyValues& header, const std::string& name) {
  const auto text = [&](const char* key, const char* otherwise) {
    return lowercase(header.text(key, otherwise));
  };
  const auto count = [&](const char* key, const char* otherwise) {
    const auto value = to_integer(text(key, otherwise));
    require(value && *value >= 0, name, " is damaged: its ", key, " is ", quote(text(key, "missing")));
    return static_cast<std::uint64_t>(*value);
  };
  const std::string compression = text("compression", "none");
  const bool is_packed = compression.starts_with('z') || compression.starts_with("gz");
  require(is_packed || compression.starts_with("no") || compression == "uncompressed", name,
          " uses the compression ", quote(compression),
          "; only zlib and gzip can be read, and fabio-convert unpacks the others");
  const std::string order = text("byteorder", "lowbytefirst");
  if (order != "lowbytefirst" && order != "highbytefirst")
    throw InputError(name, " has the unknown ByteOrder ", quote(order));
  const std::uint64_t frames = count("dim_3", "1");
  FrameFormat format{checked_extent(count("dim_1", ""), count("dim_2", "1"), frames, name),
                     pixel_type(text("datatype", ""), name)};
  const std::uint64_t values = format.extent.area() * frames;
  const std::uint64_t stated = count(header.has("edf_binarysize") ? "edf_binarysize" : "size", "0");
  // A "long" has the size that it had on the machine that wrote it.
  if (text("datatype", "").ends_with("long") && stated == 8 * values)
    format.type = format.type == PixelType::int32 ? PixelType::int64 : PixelType::uint64;
  const std::uint64_t needed = values * size_of(format.type);
  const bool fits = is_packed ? stated > 0 && stated <= 2 * needed + largest_header
                              : stated == 0 || (stated >= needed && stated <= needed + largest_header);
  require(fits, name, " is damaged: its size of ", stated, " bytes does not fit ", format, " pixels");
  return {format, static_cast<int>(frames), order == "highbytefirst", is_packed,
          stated != 0 ? stated : needed};
}

/// Where the pixels of one frame are, and what its header says of it.
struct Place {
  Block block;
  std::uint64_t block_position;
  int index_in_block;
  FrameLabel label;
};

FrameLabel label_in(const KeyValues& header) {
  const auto current = edf_reading(header, "counter", "srcur");
  return {.exposure_s = header.positive("count_time", 1.0),
          .monitor = current ? current : header.number("srcur")};
}

void read_edf_rows(StreamIndex& bytes, const Place& place, int first_row, const Image& rows) {
  const Block& block = place.block;
  const std::size_t frame_bytes = Image::bytes_for(block.format.extent, block.format.type, 1);
  if (!block.is_packed) {
    return read_plain_rows(bytes, place.block_position + place.index_in_block * frame_bytes, block.big_endian,
                           first_row, rows);
  }
  std::vector<std::byte> packed(block.bytes);
  std::optional<Stream> stream = bytes.at(place.block_position);
  require(stream && stream->read(packed.data(), packed.size()), "the file ends too soon");
  const Image frames(block.format.extent, block.format.type, block.frames);
  unpack_deflate(packed, {frames.data<std::byte>(), frames.bytes()});
  MemoryFrames(frames).read_rows(place.index_in_block, first_row, rows);
  if (block.big_endian) swap_byte_order(rows);
}

}  // namespace

KeyValues read_edf_header(const Path& path) {
  Stream stream(path);
  return on_frame(path, 0, [&] { return read_header(stream); }).value_or(KeyValues());
}

std::optional<double> edf_reading(const KeyValues& header, const std::string& kind,
                                  std::string_view mnemonic) {
  const std::vector<std::string> names = words_in(lowercase(header.text(kind + "_mne")));
  const std::vector<std::string> values = words_in(header.text(kind + "_pos"));
  const auto found = std::ranges::find(names, mnemonic);
  if (found == names.end() || names.size() != values.size()) return std::nullopt;
  return to_number(values[found - names.begin()]);
}

Recording open_edf(const Path& path) {
  Stream stream(path);
  const auto bytes = std::make_shared<StreamIndex>(stream);
  const auto shared = std::make_shared<std::vector<Place>>();
  std::vector<Place>& places = *shared;
  FrameFormat format;
  while (const auto header = on_frame(path, places.size(), [&] { return read_header(stream); })) {
    const bool is_general = !header->has("dim_1") && header->has("edf_dataformatversion");
    if (is_general) continue;
    const std::string name = concat(path.string(), ", frame ", places.size());
    const Block block = describe_block(*header, name);
    if (places.empty()) format = block.format;
    require(block.format == format, name, " is ", block.format, ", but frame 0 is ", format);
    checked_extent(format.extent.width, format.extent.height, places.size() + block.frames, path.string());
    bytes->note(stream);
    const std::uint64_t position = stream.position();
    on_frame(path, places.size(),
             [&] { require(stream.skip(block.bytes), "the file ends before its ", format, " pixels do"); });
    for (int i = 0; i < block.frames; ++i) places.push_back({block, position, i, label_in(*header)});
  }
  require(!places.empty(), path.string(), " holds no frame");
  const auto read = [=](int index, int first_row, const Image& rows) {
    on_frame(path, index, [&] { read_edf_rows(*bytes, shared->at(index), first_row, rows); });
  };
  const SharedSource frames = make_row_source(static_cast<int>(places.size()), format, read);
  return recording_of(
      "EDF", labelled(frames, [shared](int index, FrameLabel& label) { label = shared->at(index).label; }),
      path);
}

}  // namespace phaseline::io
