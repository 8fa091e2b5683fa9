#include "core/io/edf.hpp"

#include <zlib.h>

#include <map>

#include "core/error.hpp"

namespace phaseline::io {
namespace {

constexpr std::size_t largest_header = 1U << 20U;

/// Keys and values in lower case.
using Header = std::map<std::string, std::string>;
using Stream = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

/// zlib reads files that are not compressed too.
Stream open_stream(const Path& path) {
  Stream stream(gzopen(path.c_str(), "rbe"), gzclose);
  if (!stream) throw InputError("cannot open ", path.string(), ": ", std::generic_category().message(errno));
  return stream;
}

bool is_sound(gzFile stream) {
  int status = Z_OK;
  gzerror(stream, &status);
  return status == Z_OK;
}

/// The next header, or nothing at the end of the file.
std::optional<Header> read_header(gzFile stream, const std::string& name) {
  int c = gzgetc(stream);
  for (std::size_t skipped = 0; skipped < largest_header && (c == '\n' || c == '\r' || c == ' ' || c == 0);
       ++skipped)
    c = gzgetc(stream);
  if (c < 0 && is_sound(stream)) return std::nullopt;
  if (c != '{') throw InputError(name, " is damaged: it has no header");
  std::string text;
  while (!text.ends_with("}\n") && !text.ends_with("}\r\n")) {
    c = gzgetc(stream);
    if (c < 0) throw InputError(name, " is damaged: the file ends in its header");
    if (text.size() == largest_header)
      throw InputError(name, " has a header beyond the limit of ", format_bytes(largest_header));
    text += static_cast<char>(c);
  }
  Header header;
  for (const std::string& entry : split(lowercase(replace_all(text, "\n", ";")), ';')) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos)
      header.emplace(trim(entry.substr(0, equals)), trim(entry.substr(equals + 1)));
  }
  return header;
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
  std::uint64_t bytes;
};

Block describe_block(const Header& header, const std::string& name) {
  const auto text = [&](const char* key, const char* otherwise) {
    const auto found = header.find(key);
    return found != header.end() ? found->second : otherwise;
  };
  const auto count = [&](const char* key, const char* otherwise) {
    const auto value = to_integer(text(key, otherwise));
    require(value && *value >= 0, name, " is damaged: its ", key, " is ", quote(text(key, "missing")));
    return static_cast<std::uint64_t>(*value);
  };
  const std::string compression = text("compression", "none");
  require(compression.starts_with("no") || compression == "uncompressed", name, " uses the compression ",
          quote(compression), "; only plain or wholly gzipped EDF can be read");
  const std::string order = text("byteorder", "lowbytefirst");
  if (order != "lowbytefirst" && order != "highbytefirst")
    throw InputError(name, " has the unknown ByteOrder ", quote(order));
  const std::uint64_t frames = count("dim_3", "1");
  FrameFormat format{checked_extent(count("dim_1", ""), count("dim_2", "1"), frames, name),
                     pixel_type(text("datatype", ""), name)};
  const std::uint64_t values = format.extent.area() * frames;
  const std::uint64_t stated = count(header.contains("edf_binarysize") ? "edf_binarysize" : "size", "0");
  // A "long" has the size that it had on the machine that wrote it.
  if (text("datatype", "").ends_with("long") && stated == 8 * values)
    format.type = format.type == PixelType::int32 ? PixelType::int64 : PixelType::uint64;
  const std::uint64_t needed = values * size_of(format.type);
  if (stated != 0 && (stated < needed || stated > needed + largest_header))
    throw InputError(name, " is damaged: its size of ", stated, " bytes does not fit ", format, " pixels");
  return {format, static_cast<int>(frames), order == "highbytefirst", std::max(stated, needed)};
}

/// Where the pixels of one frame are.
struct Place {
  z_off_t offset;
  bool big_endian;
};

void read_frame(const Path& path, int index, Place place, const Image& frame) {
  const Stream stream = open_stream(path);
  const std::size_t bytes = frame.frame(0).bytes();
  gzdirect(stream.get());  // Only once zlib has looked at a plain file does it seek there without reading.
  const bool whole = gzseek(stream.get(), place.offset, SEEK_SET) >= 0 &&
                     gzfread(frame.data(), 1, bytes, stream.get()) == bytes;
  require(whole, path.string(), ", frame ", index, " is damaged: the file ends too soon");
  if (place.big_endian) swap_byte_order(frame);
}

}  // namespace

bool is_edf(std::string_view start, const Path& path) {
  const bool gzipped = start.starts_with("\x1f\x8b");
  return (gzipped || trim(start).starts_with('{')) && !lowercase(path.string()).ends_with(".fits.gz");
}

Recording open_edf(const Path& path) {
  const Stream stream = open_stream(path);
  FrameFormat format;
  std::vector<Place> places;
  const auto name = [&] { return concat(path.string(), ", frame ", places.size()); };
  while (const std::optional<Header> header = read_header(stream.get(), name())) {
    const bool general = !header->contains("dim_1") && header->contains("edf_dataformatversion");
    if (general) continue;
    const Block block = describe_block(*header, name());
    if (places.empty()) format = block.format;
    require(block.format == format, name(), " is ", block.format, ", but frame 0 is ", format);
    checked_extent(format.extent.width, format.extent.height, places.size() + block.frames, path.string());
    const z_off_t start = gztell(stream.get());
    const z_off_t last = start + static_cast<z_off_t>(block.bytes) - 1;
    if (gzseek(stream.get(), last, SEEK_SET) < 0 || gzgetc(stream.get()) < 0)
      throw InputError(name(), " is damaged: the file ends before its ", format, " pixels do");
    const auto frame_bytes = static_cast<z_off_t>(Image::bytes_for(format.extent, format.type, 1));
    for (int i = 0; i < block.frames; ++i) places.push_back({start + i * frame_bytes, block.big_endian});
  }
  require(!places.empty(), path.string(), " holds no frame");
  const auto source = make_source(static_cast<int>(places.size()), format, [=](int i, const Image& frame) {
    frame.require(Memory::host, format.extent, format.type);
    read_frame(path, i, places.at(i), frame);
  });
  return {.layout = "EDF", .stored = source, .scan = {source}};
}

}  // namespace phaseline::io
