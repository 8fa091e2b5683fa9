// Image files, whole and damaged.
#include <tiffio.h>
#include <zlib.h>

#include "apps/scans/inputs.hpp"
#include "core/io/edf.hpp"
#include "core/io/hdf5/reader.hpp"
#include "core/io/preview.hpp"
#include "core/io/tiff.hpp"
#include "tests/support/program.hpp"

namespace phaseline::test {
namespace {

using io::hdf5::Handle;

std::string bytes_of(const Path& path) { return io::read_file(path, 1U << 24U); }
Image counting(Extent extent, int frames) {
  return from_doubles(
      tabulate({extent.width, extent.height * frames}, [&](int x, int y) { return x + y * extent.width; }),
      extent, Precision::float32);
}

/// A TIFF whose tags and strips the test sets itself.
void write_by_hand(const Path& path, Extent extent, const std::function<void(TIFF*)>& fill) {
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpen(path.c_str(), "w"), TIFFClose);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, extent.width);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, extent.height);
  TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 8);
  TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  fill(tiff.get());
}

std::string edf_frame(const std::string& keys, const std::string& pixels) {
  return "{\nHeaderID = EH:000001:000000:000000 ;\n" + keys + "}\n" + pixels;
}

/// An HDF5 file with a dataset /data of 3 frames of 2 x 4, whose creation properties `set` changes.
void write_dataset(const Path& path, const std::function<void(hid_t properties, hid_t space)>& set,
                   hsize_t frames_written, hsize_t width = 4) {
  const auto held = io::hdf5::lock();
  const Handle file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const std::array<hsize_t, 3> sizes{3, 2, width};
  const Handle space = H5Screate_simple(3, sizes.data(), nullptr);
  const Handle properties = H5Pcreate(H5P_DATASET_CREATE);
  set(properties, space);
  const Handle dataset =
      H5Dcreate2(file, "data", H5T_IEEE_F32BE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
  REQUIRE(dataset.valid());
  if (frames_written == 0) return;
  const std::array<hsize_t, 3> start{};
  const std::array<hsize_t, 3> count{frames_written, 2, 4};
  H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  REQUIRE(H5Dwrite(dataset, H5T_NATIVE_FLOAT, space, space, H5P_DEFAULT, counting({4, 2}, 3).data()) >= 0);
}

void chunk_by_frame(hid_t properties, hid_t /*space*/) {
  H5Pset_chunk(properties, 3, std::array<hsize_t, 3>{1, 2, 4}.data());
}

}  // namespace

TEST_CASE("a TIFF stack of any pixel type reads back with its scale", "[formats]") {
  const TemporaryFolder folder;
  for (int index = 0; index < pixel_type_count; ++index) {
    const Image image({13, 7}, static_cast<PixelType>(index), 3);
    std::ranges::transform(random_values(image.bytes(), 0, 60, index), image.data<char>(),
                           [](double v) { return static_cast<char>(v); });
    io::write_tiff(folder / "a.tif", image,
                   {.acquisition = {.pixel_size = Lengths{0.65 * units::um, 2.0 * units::um}}});
    const io::Recording recording = io::open_tiff(folder / "a.tif");
    CHECK(recording.stored->format() == FrameFormat{{13, 7}, image.type()});
    CHECK(read_values(folder / "a.tif") == values_of(image));
    CHECK(in(recording.acquisition.pixel_size.value_or(Lengths{}).x, units::um) == Approx(0.65));
  }
}

TEST_CASE("a stack beyond 4 GB becomes a BigTIFF whose last frame can be filled in", "[formats]") {
  const TemporaryFolder folder;
  const Image last = random_image({1024, 1024}, 0, 1, 1);
  const io::FrameOffsets offsets = io::lay_out_tiff(folder / "big.tif", {{last.extent()}, 1100}, {});
  io::File(folder / "big.tif", io::File::Mode::update).write_at(offsets.back(), last.data(), last.bytes());
  CHECK(offsets.back() > 1ULL << 32U);
  CHECK(values_of(io::open_tiff(folder / "big.tif").stored->read(1099)) == values_of(last));
}

TEST_CASE("an ImageJ stack with one directory gives all its frames", "[formats][pitfall]") {
  const TemporaryFolder folder;
  const auto write = [&](const char* description) {
    write_by_hand(folder / "a.tif", {3, 2}, [&](TIFF* tiff) {
      TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, description);
      std::string pixels = "aaaaaabbbbbbcccccc";
      TIFFWriteRawStrip(tiff, 0, pixels.data(), 18);
    });
  };
  write("ImageJ=1.53t\nimages=3\n");
  CHECK(read_values(folder / "a.tif") == tabulate({6, 3}, [](int, int index) { return 'a' + index; }));
  write("ImageJ=1.53t\nimages=5000\n");
  CHECK_REFUSED(read_values(folder / "a.tif"), "is damaged");
}

TEST_CASE("colour planes are interleaved", "[formats]") {
  const TemporaryFolder folder;
  write_by_hand(folder / "a.tif", {2, 1}, [](TIFF* tiff) {
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 3);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
    for (std::uint8_t plane = 0; plane < 3; ++plane)
      TIFFWriteRawStrip(tiff, plane, std::array<std::uint8_t, 2>{plane, 9}.data(), 2);
  });
  CHECK(read_values(folder / "a.tif") == Values{0, 1, 2, 9, 9, 9});
}

TEST_CASE("a file cut short anywhere is refused, naming it and the frame", "[formats]") {
  const TemporaryFolder folder;
  io::write_tiff(folder / "whole.tif", counting({16, 16}, 3));
  const std::string edf =
      edf_frame("Dim_1 = 16 ;\nDim_2 = 16 ;\nDataType = FloatValue ;\n", std::string(1024, '\1'));
  for (const std::string& whole : {bytes_of(folder / "whole.tif"), concat(edf, edf, edf)}) {
    for (std::size_t size = 0; size < whole.size() - 8; size += 97) {
      CAPTURE(size);
      CHECK_REFUSED(read_values(folder.write("cut", whole.substr(0, size))), "cut, frame ");
    }
    CHECK_REFUSED(read_values(folder.write("cut", whole.substr(0, whole.size() - 500))),
                  "frame 2 is damaged");
  }
}

TEST_CASE("headers that claim absurd sizes are refused", "[formats]") {
  const TemporaryFolder folder;
  for (const int side : {2'000'000'000, 100'000, 30'000}) {
    write_by_hand(folder / "a.tif", {side, side},
                  [](TIFF* tiff) { TIFFWriteRawStrip(tiff, 0, std::string(16, 'a').data(), 16); });
    const char* cause = side > 30'000 ? "the limits are" : "the file ends before";
    CHECK_REFUSED(read_values(folder / "a.tif"), cause);
    CHECK_REFUSED(
        read_values(folder.write(
            "a.edf", edf_frame(concat("Dim_1=", side, ";Dim_2=", side, ";DataType=UnsignedByte;"), "aaaa"))),
        cause);
  }
  write_dataset(folder / "a.h5", chunk_by_frame, 0, 1ULL << 40U);
  CHECK_REFUSED(read_values(folder / "a.h5"), "the limits are");
}

TEST_CASE("EDF is read in either byte order, with several frames, and gzipped", "[formats]") {
  const TemporaryFolder folder;
  const std::string keys =
      "Dim_1 = 2 ;\r\nDim_2 = 1 ;\r\nDataType = SignedShort ;\r\nTitle = a } b # c ;\r\n";
  const std::string text = edf_frame(keys + "ByteOrder = HighByteFirst ;\nSize = 6 ;", "\x01\x02\xff\xfe..") +
                           edf_frame(keys, "\x01\x02\xff\xfe");
  CHECK(read_values(folder.write("a.edf", text)) == Values{258, -2, 513, -257});
  gzFile zipped = gzopen((folder / "a.edf.gz").c_str(), "wb");
  gzwrite(zipped, text.data(), static_cast<unsigned>(text.size()));
  gzclose(zipped);
  CHECK(read_values(folder / "a.edf.gz") == Values{258, -2, 513, -257});
  CHECK_REFUSED(read_values(folder.write("b.edf", edf_frame(keys + "Compression = BYTE_OFFSET ;", "...."))),
                "compression");
}

TEST_CASE("NXtomo and DXchange keep frames, flats, darks, angles and geometry", "[formats]") {
  const TemporaryFolder folder;
  const auto lay_out = GENERATE(io::lay_out_nxtomo, io::lay_out_dxchange);
  const Image frames = counting({5, 4}, 6);
  const io::Acquisition written{
      20.0 * units::keV, 5.0 * units::cm, 30.0 * units::m, Lengths{units::um, 2.0 * units::um}, {0, 60, 120}};
  const io::FrameOffsets offsets =
      lay_out(folder / "a.h5", {{{5, 4}}, 3, 2, 1}, {"counts", "", written, {{"method", "none"}}});
  for (int i = 0; i < 6; ++i)
    io::File(folder / "a.h5", io::File::Mode::update)
        .write_at(offsets[i], frames.frame(i).data(), frames.frame(i).bytes());
  const io::Recording recording = io::open_hdf5(folder / "a.h5");
  CHECK(values_of(recording.scan.darks->read(0)) == values_of(frames.frame(0)));
  CHECK(values_of(recording.scan.flats.at(0).frames->read(1)) == values_of(frames.frame(2)));
  CHECK(values_of(recording.scan.projections->read(2)) == values_of(frames.frame(5)));
  const io::Acquisition& read = recording.acquisition;
  CHECK(read.angles_deg == written.angles_deg);
  CHECK(to_text(read.energy.value_or(Energy{})) == "20 keV");
  CHECK(to_text(read.distance.value_or(Length{})) == "5 cm");
  CHECK(to_text(read.source_distance.value_or(Length{})) == "30 m");
  CHECK(to_text(read.pixel_size.value_or(Lengths{}).y) == "2 um");
}

TEST_CASE("what an HDF5 file lacks is named in one line", "[formats][pitfall]") {
  const TemporaryFolder folder;
  const Path path = folder / "a.h5";
  write_dataset(path, chunk_by_frame, 3);
  CHECK(read_values(path) == values_of(counting({4, 2}, 3)));
  CHECK_REFUSED(read_values(folder / "a.h5:/entry/data"), "a.h5:/entry/data does not exist");
  write_dataset(path, chunk_by_frame, 2);
  CHECK_REFUSED(read_values(path), "a.h5:/data, frame 2 is damaged: it was never written");
  write_dataset(
      path,
      [](hid_t properties, hid_t space) { H5Pset_virtual(properties, space, "gone.h5", "/frames", space); },
      0);
  CHECK_REFUSED(read_values(path), "/frames in the file gone.h5, which is missing");
  write_dataset(
      path,
      [](hid_t properties, hid_t space) {
        chunk_by_frame(properties, space);
        H5Pset_filter(properties, 40000, H5Z_FLAG_OPTIONAL, 0, nullptr);
      },
      3);
  CHECK_REFUSED(read_values(path), "needs the HDF5 filter 40000");
  {
    const auto held = io::hdf5::lock();
    const Handle file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_external("absent.h5", "/frames", file, "outside", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_soft("/outside", file, "data", H5P_DEFAULT, H5P_DEFAULT);
  }
  CHECK_REFUSED(read_values(folder / "a.h5:/data"), "in the file absent.h5, which is missing");
}

TEST_CASE("files are taken in natural order, and a gap in their numbers is reported", "[formats][pitfall]") {
  const TemporaryFolder folder;
  Words shell_order;
  for (const int number : {1, 10, 2, 3, 7}) {
    shell_order.push_back(folder / concat("img_", number, ".TIF"));
    io::write_tiff(shell_order.back(), random_image({1, 1}, number, number, 0));
  }
  folder.write("._img_1.TIF", "what macOS leaves");
  folder.write("notes.txt", "not an image");
  for (const Words& names : {Words{folder.path()}, Words{folder / "img_*.TIF"}, shell_order}) {
    const io::Recording recording = app::open_input(names).recording;
    CHECK(tabulate({5, 1}, [&](int index, int) { return values_of(recording.stored->read(index))[0]; }) ==
          Values{1, 2, 3, 7, 10});
    CHECK_CONTAINS(join(recording.notes, ""), "missing 4 to 6, 8 to 9");
  }
  io::write_tiff(folder / "img_11.TIF", random_image({2, 1}, 0, 1, 0));
  CHECK_REFUSED(read_values(folder.path()), "img_11.TIF is 2 x 1 float32, but");
}

TEST_CASE("a picture's grey scale leaves out one value in 2000 at each end", "[formats]") {
  const Values shuffled = tabulate({10000, 1}, [](int x, int) { return x * 7919 % 10000; });
  CHECK(io::grey_limits(shuffled) == std::array{5.0, 9994.0});
  Values specks(10000, 1.0);
  specks[17] = 3;
  CHECK(io::grey_limits(specks) == std::array{1.0, 3.0});
}

}  // namespace phaseline::test
