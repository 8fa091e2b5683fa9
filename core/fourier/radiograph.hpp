// From detector counts to transmission before a filter, and from its result to the quantity asked for.
#pragma once

#include "core/kernels/padding.hpp"
#include "core/kernels/pixels.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline::kernels {

/// transmission = (counts - dark) · gain, with gain = 1/(flat - dark). A NaN gain marks a pixel as unusable.
template <class Real>
struct alignas(2 * sizeof(Real)) Calibration {
  Real dark;
  Real gain;
};

/// Larger values can only be garbage, and would overflow in a transform.
inline constexpr float largest_transmission = 1e18F;

/// The one test that the hot loops make; NaN fails it too.
template <class Real>
PHASELINE_HD bool needs_mending(Real transmission) {
  return !(transmission >= 0 && transmission <= largest_transmission);
}

/// Raw frames, with what it takes to correct them.
template <class Real>
struct Radiographs {
  const void* pixels;
  PixelType type;
  Extent extent;
  const Calibration<Real>* calibration;  ///< one frame; null if the pixels are corrected already
  Tally* tally;
  /// The pixels are a contrast of either sign, which is taken as it is.
  bool is_contrast = false;

  /// How far a repair looks for a good pixel: beyond the gaps between the modules of any hybrid detector.
  static constexpr int repair_reach = 64;

  /// The corrected value, which may be negative or NaN.
  [[nodiscard]] PHASELINE_HD Real unmended(int x, int y, int frame) const {
    const std::int64_t at = extent.index(x, y, frame);
    const Real counts =
        with_pixels(pixels, type, [at](const auto* typed) { return to_counts<Real>(typed[at]); });
    if (calibration == nullptr) return counts;
    const Calibration<Real> pixel = calibration[extent.index(x, y)];
    return (counts - pixel.dark) * pixel.gain;
  }

  /// Zero for a negative value. For an unusable one, the nearest usable pixels in its row and column,
  /// weighted by the inverse of their distance, which bridges a gap linearly; and the empty beam if there are
  /// none. `counted` is false for a copy of the pixel in the padding.
  PHASELINE_HD_COLD static Real mend(const Radiographs& frames, Real value, int x, int y, int frame,
                                     bool counted) {
    const bool usable = std::abs(value) <= largest_transmission;
    if (counted) Tally::add(usable ? frames.tally->negative : frames.tally->repaired);
    if (usable) return 0;
    Real sum = 0;
    Real weights = 0;
    for (int side = 0; side < 4; ++side) {
      const int step = side % 2 == 0 ? 1 : -1;
      for (int distance = 1; distance <= repair_reach; ++distance) {
        const int nx = side < 2 ? x + step * distance : x;
        const int ny = side < 2 ? y : y + step * distance;
        if (!frames.extent.contains(nx, ny)) break;
        const Real neighbour = frames.unmended(nx, ny, frame);
        if (std::abs(neighbour) <= largest_transmission) {
          sum += (neighbour < 0 ? 0 : neighbour) / static_cast<Real>(distance);
          weights += 1 / static_cast<Real>(distance);
          break;
        }
      }
    }
    return weights > 0 ? sum / weights : 1;
  }

  [[nodiscard]] PHASELINE_HD Real transmission(int x, int y, int frame, bool counted) const {
    const Real value = unmended(x, y, frame);
    if (is_contrast) return 1 + value;
    return needs_mending(value) ? mend(*this, value, x, y, frame, counted) : value;
  }
};

/// Where a frame lies in the grid that is transformed, and what fills the rest.
struct Padding {
  Extent grid;
  Offset origin;
  Border border = Border::edge;
  double constant = 0;
};

/// The floor under a filtered transmission, so that its logarithm is finite.
inline constexpr float smallest_transmission = 1e-6F;

/// The logarithm of a positive, normal number. For floats on the GPU it is e ln 2 + 2 artanh((m - 1)/(m +
/// 1)), with √½ ≤ m < √2, in half the instructions of the library's, which also serves zero and infinity.
template <class Real>
PHASELINE_HD Real log_of_normal(Real x) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    const int exponent = (__float_as_int(x) - 0x3f3504f3) & ~0x7fffff;
    const float m = __int_as_float(__float_as_int(x) - exponent);
    const float s = (m - 1) * reciprocal(m + 1);
    const float s2 = s * s;
    return static_cast<float>(exponent) * (0.69314718F * 0x1p-23F) +
           s * (2 + s2 * (2.F / 3 + s2 * (2.F / 5 + s2 * (2.F / 7))));
  }
#endif
  return std::log(x);
}

/// Filters work on the contrast, transmission - 1, so that the empty beam stays exact. This turns a filtered
/// contrast c into the output.
struct Conversion {
  enum class Kind {
    contrast,      ///< scale · c
    transmission,  ///< scale · (1 + c)
    attenuation,   ///< -scale · ln(1 + c)
  };
  Kind kind = Kind::transmission;
  double scale = 1;

  template <class Real>
  PHASELINE_HD static Real apply(Kind kind, Real scale, Real contrast, unsigned& clamped) {
    if (kind == Kind::contrast) return scale * contrast;
    const bool too_dark = 1 + contrast < smallest_transmission;
    const Real transmission = too_dark ? smallest_transmission : 1 + contrast;
    clamped += too_dark ? 1 : 0;
    if (kind == Kind::transmission) return scale * transmission;
    return 0 - scale * log_of_normal(transmission);  // 0 - x, unlike -x, never gives -0.
  }
};

}  // namespace phaseline::kernels
