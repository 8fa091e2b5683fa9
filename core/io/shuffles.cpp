#include "core/io/shuffles.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/cpu/simd.hpp"

namespace phaseline::io {
namespace {

using kernels::unrolled;

/// A vector is two lanes, which processors shuffle each for itself.
constexpr std::size_t lane_bytes = 16;
constexpr std::size_t vector_bytes = 2 * lane_bytes;
using Lane = long long __attribute__((vector_size(lane_bytes)));
using ByteVector = std::uint8_t __attribute__((vector_size(vector_bytes)));
using WordVector = std::uint64_t __attribute__((vector_size(vector_bytes)));

template <class Vector>
Vector load_vector(const std::byte* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

/// Past the caches where it can. A frame is too large for them, and they would first read what is only to be
/// written.
void store_lane(Lane lane, std::byte* to) {
#ifdef __SSE2__
  if (reinterpret_cast<std::uintptr_t>(to) % lane_bytes == 0)
    return _mm_stream_si128(reinterpret_cast<__m128i*>(to), lane);
#endif
  std::memcpy(to, &lane, lane_bytes);
}

/// Stores byte 0 of each vector, then byte 1 of each, and so on, by one perfect shuffle for each halving.
template <int Count>
void store_interleaved(std::array<ByteVector, Count> vectors, std::byte* out) {
  unrolled<std::countr_zero(unsigned{Count})>([&](int /*round*/) {
    const std::array<ByteVector, Count> before = vectors;
    unrolled<Count / 2>([&](int i) {
      const ByteVector a = before[i];
      const ByteVector b = before[i + Count / 2];
      vectors[2 * i] =
          __builtin_shufflevector(a, b, 0, 32, 1, 33, 2, 34, 3, 35, 4, 36, 5, 37, 6, 38, 7, 39,  //
                                  16, 48, 17, 49, 18, 50, 19, 51, 20, 52, 21, 53, 22, 54, 23, 55);
      vectors[2 * i + 1] =
          __builtin_shufflevector(a, b, 8, 40, 9, 41, 10, 42, 11, 43, 12, 44, 13, 45, 14, 46, 15, 47,  //
                                  24, 56, 25, 57, 26, 58, 27, 59, 28, 60, 29, 61, 30, 62, 31, 63);
    });
  });
  unrolled<2 * Count>([&](int i) {
    store_lane(std::bit_cast<std::array<Lane, 2>>(vectors[i % Count])[i / Count], out + i * lane_bytes);
  });
}

/// In each byte's place, bit k of row b becomes bit b of row k: Warren, Hacker's Delight, section 7-3.
void transpose_bits(std::array<WordVector, 8>& rows) {
  constexpr std::array<std::uint64_t, 3> masks{0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
  unrolled<3>([&](int level) {
    const int step = 1 << level;
    unrolled<8>([&](int row) {
      if ((row & step) != 0) return;
      const WordVector differing = ((rows[row] >> step) ^ rows[row + step]) & masks[level];
      rows[row + step] ^= differing;
      rows[row] ^= differing << step;
    });
  });
}

/// These two return how many elements they have done, which is as many as fill their vectors.
template <int Size>
std::size_t join_bytes_in_vectors(const std::byte* in, std::byte* out, std::size_t elements) {
  std::size_t done = 0;
  for (; done + vector_bytes <= elements; done += vector_bytes) {
    std::array<ByteVector, Size> planes{};
    unrolled<Size>([&](int byte) { planes[byte] = load_vector<ByteVector>(in + byte * elements + done); });
    store_interleaved<Size>(planes, out + done * Size);
  }
  return done;
}

template <int Size>
std::size_t join_bits_in_vectors(const std::byte* in, std::byte* out, std::size_t elements) {
  const std::size_t plane_bytes = elements / 8;
  std::size_t at = 0;
  for (; at + vector_bytes <= plane_bytes; at += vector_bytes) {
    // In the order of the bytes of eight elements in a row.
    std::array<ByteVector, std::size_t{8} * Size> bytes{};
    unrolled<Size>([&](int byte) {
      std::array<WordVector, 8> rows{};
      unrolled<8>(
          [&](int bit) { rows[bit] = load_vector<WordVector>(in + (8 * byte + bit) * plane_bytes + at); });
      transpose_bits(rows);
      unrolled<8>(
          [&](int element) { bytes[element * Size + byte] = reinterpret_cast<ByteVector>(rows[element]); });
    });
    store_interleaved<8 * Size>(bytes, out + 8 * at * Size);
  }
  return 8 * at;
}

}  // namespace

void join_byte_planes(const std::byte* in, std::byte* out, std::size_t elements, std::size_t element_bytes) {
  std::size_t done = 0;
  cpu::vectorised([&] {
    if (element_bytes == 2) done = join_bytes_in_vectors<2>(in, out, elements);
    if (element_bytes == 4) done = join_bytes_in_vectors<4>(in, out, elements);
  });
  for (std::size_t i = done; i < elements; ++i) {
    for (std::size_t byte = 0; byte < element_bytes; ++byte)
      out[i * element_bytes + byte] = in[byte * elements + i];
  }
}

void join_bit_planes(const std::byte* in, std::byte* out, std::size_t elements, std::size_t element_bytes) {
  std::size_t done = 0;
  cpu::vectorised([&] {
    if (element_bytes == 1) done = join_bits_in_vectors<1>(in, out, elements);
    if (element_bytes == 2) done = join_bits_in_vectors<2>(in, out, elements);
    if (element_bytes == 4) done = join_bits_in_vectors<4>(in, out, elements);
  });
  for (std::size_t i = done; i < elements; ++i) {
    for (std::size_t byte = 0; byte < element_bytes; ++byte) {
      std::byte value{};
      for (std::size_t bit = 0; bit < 8; ++bit)
        value |= (in[(8 * byte + bit) * (elements / 8) + i / 8] >> (i % 8) & std::byte{1}) << bit;
      out[i * element_bytes + byte] = value;
    }
  }
}

void finish_joining() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace phaseline::io
