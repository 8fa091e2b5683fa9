// Reading pixels whose type is known only at run time.
#pragma once

#include <limits>

#include "core/kernels/portable.hpp"
#include "core/pixel_type.hpp"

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
