// The readers of scans, volumes and packed chunks.
#include <gsf/gsf.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>

#include "apps/scans/folder_scan.hpp"
#include "core/io/arrays.hpp"
#include "core/io/codecs.hpp"
#include "core/io/edf.hpp"
#include "core/io/file_order.hpp"
#include "core/io/table.hpp"
#include "core/io/zeiss.hpp"
#include "tests/fuzz/targets.hpp"

namespace phaseline::fuzz {
namespace {

using namespace std::string_literals;

std::string deflated(const std::string& bytes) {
  std::string packed(compressBound(bytes.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
           bytes.size());
  return packed.substr(0, size);
}

std::string small_nifti() {
  std::string header(352, '\0');
  const auto put = [&header](std::size_t offset, auto value) {
    std::memcpy(&header[offset], &value, sizeof value);
  };
  put(0, 348);                                       // sizeof_hdr
  put(40, std::array<std::int16_t, 4>{3, 2, 2, 2});  // dim
  put(70, std::int16_t{2});                          // datatype: uint8
  put(76, std::array{1.0F, 1.0F, 1.0F, 1.0F});       // pixdim
  put(108, std::array{352.0F, 2.0F});                // vox_offset and scl_slope
  put(123, std::uint8_t{2});                         // xyzt_units: mm
  put(344, std::to_array("n+1"));
  return header + "abcdefgh";
}

std::string small_txrm() {
  using Streams = std::vector<std::pair<const char*, std::string>>;
  gsf_init();
  GsfOutput* memory = gsf_output_memory_new();
  GsfOutfile* root = gsf_outfile_msole_new(memory);
  const auto close = [](GsfOutput* output) {
    gsf_output_close(output);
    g_object_unref(output);
  };
  const auto add_storage = [&](const char* name, const Streams& streams) {
    GsfOutput* storage = gsf_outfile_new_child(root, name, TRUE);
    for (const auto& [stream, bytes] : streams) {
      GsfOutput* output = gsf_outfile_new_child(GSF_OUTFILE(storage), stream, FALSE);
      gsf_output_write(output, bytes.size(), reinterpret_cast<const guint8*>(bytes.data()));
      close(output);
    }
    close(storage);
  };
  const std::string two = "\2\0\0\0"s;
  add_storage("ImageInfo", {{"ImageWidth", two},
                            {"ImageHeight", two},
                            {"NoOfImages", two},
                            {"DataType", two},
                            {"Angles", "abcdefgh"}});
  add_storage("ImageData1", {{"Image1", "abcd"}, {"Image2", "efgh"}});
  add_storage("ReferenceData", {{"Image", "abcd"}, {"DataType", two}});
  close(GSF_OUTPUT(root));
  std::string bytes(reinterpret_cast<const char*>(gsf_output_memory_get_bytes(GSF_OUTPUT_MEMORY(memory))),
                    gsf_output_size(memory));
  g_object_unref(memory);
  return bytes;
}

/// The first byte chooses the codec, and the second the size of an element.
void unpack_chunk(const std::string& bytes) {
  if (bytes.size() < 2) return;
  const io::Packed in = std::as_bytes(std::span(bytes)).subspan(2);
  const std::size_t element = static_cast<unsigned char>(bytes[1]) % 9;
  std::vector<std::byte> out(600);
  const auto bitshuffle = [&](io::Bitshuffle::Codec codec) {
    io::unpack_bitshuffle(in, out, out, {element, 0, codec});
  };
  switch (static_cast<unsigned char>(bytes[0]) % 10) {
    case 0: return io::unpack_deflate(in, out);
    case 1: return io::unpack_lz4(in, out);
    case 2: return io::unpack_lzf(in, out);
    case 3: return io::unpack_zstd(in, out);
    case 4: return io::unpack_blosc(in, out);
    case 5: return io::unshuffle_bytes(in, out, element);
    case 6: return bitshuffle(io::Bitshuffle::Codec::none);
    case 7: return bitshuffle(io::Bitshuffle::Codec::lz4);
    case 8: return bitshuffle(io::Bitshuffle::Codec::zstd);
    default: io::verify_fletcher32(in);
  }
}

std::vector<std::string> chunk_samples() {
  const std::string plain(600, 'a');
  const std::string sizes = "\0\0\0\0\0\0\2\x58\0\0\2\x58"s;
  // An LZ4 block of nothing but literals: 15 + 255 + 255 + 75 of them.
  const std::string literals = "\0\0\2\x5c\xf0\xff\xff\x4b"s + plain;
  return {"\0\2"s + deflated(plain), "\1\2" + sizes + literals, "\5\4" + plain, "\6\2" + plain,
          "\7\1" + sizes + literals};
}

/// The text stands beside images of every layout's names, which are not opened.
void recognise_log(const std::string& bytes) {
  static const io::Path folder = std::filesystem::temp_directory_path() / concat("phaseline-fuzz-", getpid());
  app::ScanFolder scan{.path = folder};
  for (int i = 0; i < 9; ++i)
    scan.images.insert(scan.images.end(), {concat("s", i, ".tif"), concat("s_", i, ".tif")});
  std::filesystem::create_directory(folder);
  for (const char* name : {"s.log", "s.info", "s.xtekct"})
    io::write_file(scan.texts.emplace_back(folder / name), bytes);
  const std::shared_ptr<void> cleaner(nullptr, [](void*) { std::filesystem::remove_all(folder); });
  for (const auto layout :
       {app::layouts::tomcat, app::layouts::nikon, app::layouts::skyscan, app::layouts::esrf})
    layout(scan);
}

void order_names(const std::string& bytes) {
  const std::vector<std::string> names = io::words_in(bytes, " /");
  std::vector<io::Path> files(names.begin(), names.end());
  if (files.empty()) return;
  io::sort_files(files);
  io::notes_on_numbering(files, "fuzz");
  io::angles_in_names(files);
  app::layouts::words({.path = "/proc/self/fdinfo", .images = files});
}

/// A header may name any other file, which is not for a fuzzer to read.
template <auto Open>
void read_array(const std::string& bytes) {
  if (bytes.substr(0, bytes.find("\n\n")).find('/') == std::string::npos) read_frames(Open(file_with(bytes)));
}

}  // namespace

std::vector<Target> scan_targets() {
  const std::string packed = deflated("0123456789abcdef");
  return {
      {"npy",
       read_array<io::open_npy>,
       {"\x93NUMPY\1\0\x3e\0{'descr': '>u2', 'fortran_order': True, 'shape': (2, 2, 2), }\n0123456789abcdef"s}},
      {"nrrd",
       read_array<io::open_nrrd>,
       {"NRRD0004\ntype: short\nsizes: 2 2 2\nendian: big\nencoding: gzip\nspace directions: (1,0,0) (0,2,0) "
        "(0,0,3)\nspace units: \"mm\"\n\n" +
        packed}},
      {"metaimage",
       read_array<io::open_metaimage>,
       {"NDims = 3\nDimSize = 2 2 2\nElementSpacing = 1 2 3\nHeaderSize = -1\nElementType = "
        "MET_SHORT\nElementDataFile = LOCAL\n0123456789abcdef"}},
      {"nifti", read_array<io::open_nifti>, {small_nifti()}},
      {"packed-edf",
       read_array<io::open_edf>,
       {concat("{\nDataType = UnsignedShort ;\nDim_1 = 2 ;\nDim_2 = 4 ;\nCompression = Z ;\ncounter_mne = "
               "srcur ;\ncounter_pos = 9 ;\nSize = ",
               packed.size(), " ;\n}\n", packed)}},
      {"zeiss",
       [](const std::string& bytes) { read_frames(io::open_zeiss(file_with(bytes))); },
       {small_txrm()}},
      {"chunk", unpack_chunk, chunk_samples()},
      {"list",
       [](const std::string& bytes) { io::parse_list(bytes, "fuzz"); },
       {"# deg\nangle\n0,5\n1,5e1\n-3\n", "n,a\n0,1.5\n1,2\n2,3\n", "[1, 2.5, 3]"}},
      {"log",
       recognise_log,
       {"Number of projections : 3\nNumber of darks : 1\nNumber of flats : 3\nRot Y min position [deg] : "
        "0\nRot Y max position [deg] : 180\n",
        "[XTekCT]\nName=s\nSrcToObject=5\nSrcToDetector=20\nProjections=6\nAngularStep=1\nWhiteLevel=6\n",
        "[Acquisition]\nObject to Source (mm)=5\nCamera to Source (mm)=9\nNumber of Files=4\nRotation Step "
        "(deg)=1\nImage Pixel Size (um)=2\n"}},
      {"names",
       order_names,
       {"p_-2.5deg_1.tif p_10deg_0.tif p_3deg_2.tif", "a_1.tif a_flat_1.tif aDark2.tif BG__AFTER_a1.tif"}}};
}

}  // namespace phaseline::fuzz
