#include "core/io/codecs.hpp"

#include <blosc.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lzf.h>
#include <zstd.h>

#include <memory>

#include "core/error.hpp"
#include "core/io/shuffles.hpp"

namespace phaseline::io {
namespace {

void require_unpacked(bool is_whole, std::string_view codec) {
  require(is_whole, "its ", codec, " data cannot be unpacked");
}

/// Takes the first bytes from `in`.
Packed take_bytes(Packed& in, std::size_t bytes) {
  require(bytes <= in.size(), "its packed data end too soon");
  const Packed front = in.first(bytes);
  in = in.subspan(bytes);
  return front;
}

std::uint64_t take_big_endian(Packed& in, std::size_t bytes) {
  std::uint64_t value = 0;
  for (const std::byte byte : take_bytes(in, bytes))
    value = value << 8U | std::to_integer<std::uint64_t>(byte);
  return value;
}

/// The header of both LZ4 filters: the size of the whole, and then that of a block, which is returned.
std::size_t take_block_size(Packed& in, std::size_t whole) {
  require(take_big_endian(in, 8) == whole, "its packed data are of another size");
  return take_big_endian(in, 4);
}

Packed take_block(Packed& in) { return take_bytes(in, take_big_endian(in, 4)); }

void unpack_lz4_block(Packed in, Unpacked out) {
  const int got =
      LZ4_decompress_safe(reinterpret_cast<const char*>(in.data()), reinterpret_cast<char*>(out.data()),
                          static_cast<int>(in.size()), static_cast<int>(out.size()));
  require_unpacked(got == std::ssize(out), "LZ4");
}

}  // namespace

void unpack_deflate(Packed in, Unpacked out) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  const bool is_gzip = !in.empty() && in[0] == std::byte{0x1f};
  const auto unpack = is_gzip ? libdeflate_gzip_decompress : libdeflate_zlib_decompress;
  require_unpacked(
      unpack(state.get(), in.data(), in.size(), out.data(), out.size(), nullptr) == LIBDEFLATE_SUCCESS,
      "gzip");
}

void unpack_zstd(Packed in, Unpacked out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> state(ZSTD_createDCtx(),
                                                                                   ZSTD_freeDCtx);
  require_unpacked(
      ZSTD_decompressDCtx(state.get(), out.data(), out.size(), in.data(), in.size()) == out.size(), "zstd");
}

void unpack_lzf(Packed in, Unpacked out) {
  require_unpacked(!in.empty() && lzf_decompress(in.data(), in.size(), out.data(), out.size()) == out.size(),
                   "LZF");
}

void unpack_blosc(Packed in, Unpacked out) {
  std::size_t bytes = 0;
  require_unpacked(blosc_cbuffer_validate(in.data(), in.size(), &bytes) == 0 && bytes == out.size() &&
                       blosc_decompress_ctx(in.data(), out.data(), out.size(), 1) == std::ssize(out),
                   "Blosc");
}

void unpack_lz4(Packed in, Unpacked out) {
  const std::size_t block_bytes = take_block_size(in, out.size());
  require_unpacked(block_bytes > 0, "LZ4");
  for (std::size_t at = 0; at < out.size(); at += block_bytes) {
    const Unpacked block = out.subspan(at, std::min(block_bytes, out.size() - at));
    const Packed packed = take_block(in);
    if (packed.size() == block.size()) {
      std::ranges::copy(packed, block.begin());  // A block that would not shrink is stored as it is.
    } else {
      unpack_lz4_block(packed, block);
    }
  }
}

void unshuffle_bytes(Packed in, Unpacked out, std::size_t element_bytes) {
  require_unpacked(in.size() == out.size() && element_bytes > 0, "shuffled");
  const std::size_t elements = out.size() / element_bytes;
  join_byte_planes(in.data(), out.data(), elements, element_bytes);
  finish_joining();
  std::ranges::copy(in.subspan(elements * element_bytes), out.subspan(elements * element_bytes).begin());
}

void unpack_bitshuffle(Packed in, Unpacked out, Unpacked wanted, const Bitshuffle& form) {
  using Codec = Bitshuffle::Codec;
  constexpr std::size_t default_block_bytes = 8192;
  require_unpacked(form.element_bytes > 0, "bitshuffle");
  // A block has a multiple of 8 elements, and the few that are left over are stored as they are.
  const std::size_t octet = 8 * form.element_bytes;
  const std::size_t shuffled_bytes = out.size() / octet * octet;
  std::size_t block_bytes = form.block_elements * form.element_bytes;
  if (form.codec != Codec::none) block_bytes = take_block_size(in, out.size());
  if (block_bytes == 0) block_bytes = std::max(default_block_bytes / octet, std::size_t{16}) * octet;
  require_unpacked(block_bytes % octet == 0, "bitshuffle");

  std::vector<std::byte> buffer(std::min(block_bytes, shuffled_bytes));
  for (std::size_t at = 0; at < shuffled_bytes; at += block_bytes) {
    const Unpacked block = out.subspan(at, std::min(block_bytes, shuffled_bytes - at));
    Packed bits = form.codec == Codec::none ? take_bytes(in, block.size()) : take_block(in);
    if (block.end() <= wanted.begin() || block.begin() >= wanted.end()) continue;
    if (form.codec != Codec::none) {
      const Unpacked unpacked = Unpacked(buffer).first(block.size());
      (form.codec == Codec::lz4 ? unpack_lz4_block : unpack_zstd)(bits, unpacked);
      bits = unpacked;
    }
    join_bit_planes(bits.data(), block.data(), block.size() / form.element_bytes, form.element_bytes);
  }
  finish_joining();
  std::ranges::copy(take_bytes(in, out.size() - shuffled_bytes), out.subspan(shuffled_bytes).begin());
}

Packed verify_fletcher32(Packed in) {
  constexpr std::uint64_t modulus = 65535;
  require_unpacked(in.size() >= 4, "checksummed");
  const Packed data = take_bytes(in, in.size() - 4);
  std::uint64_t sum = 0;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t i = 0; i < data.size(); i += 2) {
    sum += std::to_integer<std::uint64_t>(data[i]) << 8U;
    if (i + 1 < data.size()) sum += std::to_integer<std::uint64_t>(data[i + 1]);
    sum_of_sums += sum;
    if (i % (1U << 20U) != 0) continue;
    sum %= modulus;
    sum_of_sums %= modulus;
  }
  const std::uint32_t stored = __builtin_bswap32(take_big_endian(in, 4));
  require((stored & 0xffffU) % modulus == sum % modulus && (stored >> 16U) % modulus == sum_of_sums % modulus,
          "its checksum is wrong");
  return data;
}

}  // namespace phaseline::io
