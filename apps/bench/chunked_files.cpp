#include "apps/bench/chunked_files.hpp"

#include <libdeflate.h>
#include <lz4.h>

#include "core/io/hdf5/library.hpp"

namespace phaseline::bench {
namespace {

using io::hdf5::Handle;
using Chunk = std::vector<std::byte>;
using Sizes = std::array<hsize_t, 3>;

constexpr int gzip_level = 4;  // That of h5py.
constexpr std::size_t block_pixels = 4096;

Chunk pack_gzip(const Image& frame) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> state(
      libdeflate_alloc_compressor(gzip_level), libdeflate_free_compressor);
  Chunk chunk(2 * frame.bytes());
  chunk.resize(
      libdeflate_zlib_compress(state.get(), frame.data(), frame.bytes(), chunk.data(), chunk.size()));
  return chunk;
}

/// The frame must be a whole number of blocks.
Chunk pack_bitshuffle(const Image& frame) {
  Chunk chunk;
  const auto add_number = [&](std::uint64_t value, int bytes) {
    for (int i = bytes - 1; i >= 0; --i) chunk.push_back(static_cast<std::byte>(value >> (8 * i)));
  };
  add_number(frame.bytes(), 8);
  add_number(2 * block_pixels, 4);
  for (std::size_t first = 0; first < frame.size(); first += block_pixels) {
    std::array<std::uint8_t, 2 * block_pixels> planes{};
    for (std::size_t i = 0; i < block_pixels; ++i) {
      for (std::size_t bit = 0; bit < 16; ++bit)
        planes[(bit * block_pixels + i) / 8] |= (frame.data<std::uint16_t>()[first + i] >> bit & 1U)
                                                << (i % 8);
    }
    std::array<std::byte, 4 * block_pixels> packed{};
    const int bytes =
        LZ4_compress_default(reinterpret_cast<const char*>(planes.data()),
                             reinterpret_cast<char*>(packed.data()), planes.size(), packed.size());
    add_number(bytes, 4);
    chunk.insert(chunk.end(), packed.begin(), packed.begin() + bytes);
  }
  return chunk;
}

Sizes sizes_of(int frames, Extent extent) {
  return {static_cast<hsize_t>(frames), static_cast<hsize_t>(extent.height),
          static_cast<hsize_t>(extent.width)};
}

Handle space_of(int frames, Extent extent) {
  return H5Screate_simple(3, sizes_of(frames, extent).data(), nullptr);
}

Handle create_dataset(const io::Path& path, const Handle& space, const Handle& properties) {
  const Handle file = H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  Handle dataset = H5Dcreate2(file, "data", H5T_NATIVE_UINT16, space, H5P_DEFAULT, properties, H5P_DEFAULT);
  if (!dataset.valid()) throw OutputError("cannot write ", path, ": ", io::hdf5::last_error());
  return dataset;
}

}  // namespace

PackedFrames::PackedFrames(const Image& frames, Packing packing)
    : extent_(frames.extent()), packing_(packing) {
  for (int index = 0; index < frames.frames(); ++index) {
    const Image frame = frames.frame(index);
    if (packing == Packing::plain)
      chunks_.emplace_back(frame.data<std::byte>(), frame.data<std::byte>() + frame.bytes());
    if (packing == Packing::gzip) chunks_.push_back(pack_gzip(frame));
    if (packing == Packing::bitshuffle) chunks_.push_back(pack_bitshuffle(frame));
  }
}

void PackedFrames::write(const io::Path& path, int first, int count) const {
  const auto held = io::hdf5::lock();
  const Handle properties = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(properties, 3, sizes_of(1, extent_).data());
  if (packing_ == Packing::gzip) H5Pset_deflate(properties, gzip_level);
  // Where the plugin is installed, it puts the first three values in itself.
  constexpr H5Z_filter_t bitshuffle = 32008;
  const std::array<unsigned, 5> values{0, 4, 2, 0, 2};
  const std::size_t own = H5Zfilter_avail(bitshuffle) > 0 ? 2 : 5;
  if (packing_ == Packing::bitshuffle)
    H5Pset_filter(properties, bitshuffle, H5Z_FLAG_OPTIONAL, own, values.end() - own);
  const Handle dataset = create_dataset(path, space_of(count, extent_), properties);
  for (int index = 0; index < count; ++index) {
    const Chunk& chunk = chunks_[(first + index) % chunks_.size()];
    if (H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, sizes_of(index, {0, 0}).data(), chunk.size(), chunk.data()) <
        0)
      throw OutputError("cannot write ", path, ": ", io::hdf5::last_error());
  }
}

void PackedFrames::write_virtual(const io::Path& path, int count, int files) const {
  const auto held = io::hdf5::lock();
  const int each = count / files;
  const Handle properties = H5Pcreate(H5P_DATASET_CREATE);
  const Handle space = space_of(count, extent_);
  for (int file = 0; file < files; ++file) {
    const std::string name = concat("part_", file, ".h5");
    write(path.parent_path() / name, file * each, each);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, sizes_of(file * each, {0, 0}).data(), nullptr,
                        sizes_of(each, extent_).data(), nullptr);
    H5Pset_virtual(properties, space, name.c_str(), "/data", space_of(each, extent_));
  }
  create_dataset(path, space_of(count, extent_), properties);
}

void PackedFrames::unpack(int index, const Image& frame) const {
  const Chunk& chunk = chunks_[index % chunks_.size()];
  const io::Unpacked out(frame.data<std::byte>(), frame.bytes());
  if (packing_ == Packing::gzip) io::unpack_deflate(chunk, out);
  if (packing_ == Packing::bitshuffle)
    io::unpack_bitshuffle(chunk, out, out, {2, 0, io::Bitshuffle::Codec::lz4});
}

}  // namespace phaseline::bench
