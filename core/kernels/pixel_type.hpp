#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>

namespace phaseline {

/// An IEEE 754 binary16 number. It is stored and converted, not computed with.
struct Half {
  std::uint16_t bits;
};

enum class PixelType {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  float64,
  complex64,
  complex128
};

/// The C++ type of each PixelType, in the same order.
using PixelTypes =
    std::tuple<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
               std::int64_t, std::uint64_t, Half, float, double, std::complex<float>, std::complex<double>>;

inline constexpr int pixel_type_count = std::tuple_size_v<PixelTypes>;

inline constexpr std::array<PixelType, pixel_type_count> all_pixel_types{
    PixelType::int8,    PixelType::uint8,     PixelType::int16,     PixelType::uint16,  PixelType::int32,
    PixelType::uint32,  PixelType::int64,     PixelType::uint64,    PixelType::float16, PixelType::float32,
    PixelType::float64, PixelType::complex64, PixelType::complex128};

/// NumPy's name for the type.
constexpr std::string_view name_of(PixelType type) {
  constexpr std::array<std::string_view, pixel_type_count> names{
      "int8",   "uint8",   "int16",   "uint16",  "int32",     "uint32",    "int64",
      "uint64", "float16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<int>(type)];
}

constexpr std::size_t size_of(PixelType type) {
  constexpr std::array<std::size_t, pixel_type_count> sizes{1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(type)];
}

constexpr bool is_integer(PixelType type) { return type < PixelType::float16; }
constexpr bool is_complex(PixelType type) { return type >= PixelType::complex64; }

template <class T, int Index = 0>
constexpr PixelType pixel_type_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Index, PixelTypes>>) {
    return all_pixel_types[Index];
  } else {
    return pixel_type_of<T, Index + 1>();
  }
}

enum class Precision { float32, float64 };

constexpr PixelType real_type(Precision precision) {
  return precision == Precision::float32 ? PixelType::float32 : PixelType::float64;
}

constexpr PixelType complex_type(Precision precision) {
  return precision == Precision::float32 ? PixelType::complex64 : PixelType::complex128;
}

/// The precision to compute in so that every value of `type` is kept.
constexpr Precision precision_for(PixelType type) {
  const std::size_t widest_in_single = is_integer(type) ? 2 : (is_complex(type) ? 8 : 4);
  return size_of(type) <= widest_in_single ? Precision::float32 : Precision::float64;
}

/// Calls body(float{}) or body(double{}).
template <class Body>
decltype(auto) with_real(Precision precision, Body&& body) {
  return precision == Precision::float32 ? body(float{}) : body(double{});
}

}  // namespace phaseline
