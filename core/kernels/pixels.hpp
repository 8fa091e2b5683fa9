// Reading pixels whose type is known only at run time.
#pragma once

#include <limits>

#include "core/kernels/pixel_type.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

template <class Real>
PHASELINE_HD constexpr Real not_a_number() {
  return std::numeric_limits<Real>::quiet_NaN();
}

template <class Real, class Pixel>
PHASELINE_HD Real to_real(Pixel pixel) {
  if constexpr (std::is_same_v<Pixel, Half>) {
    const int exponent = (pixel.bits >> 10) & 0x1f;
    const auto fraction = static_cast<Real>(pixel.bits & 0x3ff);
    Real size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 0x1f) size = fraction == 0 ? std::numeric_limits<Real>::infinity() : not_a_number<Real>();
    return (pixel.bits & 0x8000) != 0 ? -size : size;
  } else {
    return static_cast<Real>(pixel);
  }
}

PHASELINE_HD Half to_half(double value) {
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!(size < 65520)) return {static_cast<std::uint16_t>(sign | (std::isnan(size) ? 0x7e00U : 0x7c00U))};
  const int exponent = size == 0 ? -14 : clamp(std::ilogb(size), -14, 15);
  // A fraction that rounds up to 2048 carries into the exponent, as it should.
  const auto steps = static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return {static_cast<std::uint16_t>(sign | static_cast<unsigned>((exponent + 14) * 1024 + steps))};
}

/// As to_real, but NaN for the marks that Pilatus (-1, -2) and Eiger (2³² - 1) write in gaps and bad pixels.
template <class Real, class Pixel>
PHASELINE_HD Real to_counts(Pixel pixel) {
  if constexpr (std::is_same_v<Pixel, std::int32_t> || std::is_same_v<Pixel, std::uint32_t>) {
    if (static_cast<std::uint32_t>(pixel) >= 0xfffffffeU) return not_a_number<Real>();
  }
  return to_real<Real>(pixel);
}

/// Calls `body` with `pixels` as a pointer to their real type.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Body>
PHASELINE_HD auto with_pixels(const void* pixels, PixelType type, Body body) {
  switch (type) {
    case PixelType::int8: return body(static_cast<const std::int8_t*>(pixels));
    case PixelType::uint8: return body(static_cast<const std::uint8_t*>(pixels));
    case PixelType::int16: return body(static_cast<const std::int16_t*>(pixels));
    case PixelType::uint16: return body(static_cast<const std::uint16_t*>(pixels));
    case PixelType::int32: return body(static_cast<const std::int32_t*>(pixels));
    case PixelType::uint32: return body(static_cast<const std::uint32_t*>(pixels));
    case PixelType::int64: return body(static_cast<const std::int64_t*>(pixels));
    case PixelType::uint64: return body(static_cast<const std::uint64_t*>(pixels));
    case PixelType::float16: return body(static_cast<const Half*>(pixels));
    case PixelType::float32: return body(static_cast<const float*>(pixels));
    default: return body(static_cast<const double*>(pixels));
  }
}

}  // namespace phaseline::kernels
