// The compressions that detectors use, undone by any thread with no lock and no plugin.
//
// Each fills `out` exactly, or throws InputError.
#pragma once

#include <cstddef>
#include <span>

namespace phaseline::io {

using Packed = std::span<const std::byte>;
using Unpacked = std::span<std::byte>;

/// With zlib's header, or gzip's.
void unpack_deflate(Packed in, Unpacked out);
void unpack_zstd(Packed in, Unpacked out);
void unpack_lzf(Packed in, Unpacked out);
void unpack_blosc(Packed in, Unpacked out);
/// In the blocks of HDF5's filter 32004.
void unpack_lz4(Packed in, Unpacked out);

/// From the first bytes of all elements, then their second bytes, and so on.
void unshuffle_bytes(Packed in, Unpacked out, std::size_t element_bytes);

/// HDF5's filter 32008: Masui et al., Astron. Comput. 12, 181 (2015).
struct Bitshuffle {
  enum class Codec { none, lz4, zstd };

  std::size_t element_bytes;
  /// Zero for the default.
  std::size_t block_elements;
  Codec codec;
};

/// Only the blocks that `wanted`, a part of `out`, lies in are unpacked.
void unpack_bitshuffle(Packed in, Unpacked out, Unpacked wanted, const Bitshuffle& form);

/// `in` without the Fletcher checksum that HDF5 has appended to it.
Packed verify_fletcher32(Packed in);

}  // namespace phaseline::io
