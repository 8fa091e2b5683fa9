// The in-kernel transform on the CPU: eight lines side by side, one in each lane, all stages on one thread.
#pragma once

#include "core/cpu/simd.hpp"
#include "core/fourier/line_fft.hpp"
#include "core/image.hpp"

namespace phaseline::cpu {

/// Uninitialised points, in `frames` runs of `extent`.
inline Image allocate_points(Extent extent, int frames) {
  return {{extent.width * lanes, extent.height}, PixelType::complex64, frames};
}

/// After the outer stage it finishes one block at a time, which then stays in the first-level cache.
struct LineTransform {
  kernels::LineLayout layout;
  kernels::Twiddles twiddles;

  void forward(Point* line) const;
  void inverse(Point* line) const;

  /// The rest are forward, multiply and inverse. Their tables are in the order of LineLayout::factor_index.
  void convolve(Point* line, const kernels::Complex<float>* factors) const;
  /// By 1/(lane_terms[lane] + terms[i]).
  void convolve_lorentzian(Point* line, const float* lane_terms, const float* terms) const;
  /// By scale · gains[lane][|frequency|], in natural order.
  void convolve_tabulated(Point* line, const std::array<const float*, lanes>& gains, float scale) const;
};

}  // namespace phaseline::cpu
