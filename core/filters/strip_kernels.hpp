// The GPU's Gaussian blur.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

/// A separable filter of 2 · Radius + 1 taps along both axes, in one pass over memory. A call makes a strip
/// of four columns, from top to bottom: it filters each row as it comes, and adds that to the sums of the
/// rows that need it, which stay in registers. The width must be a multiple of four, and the rows aligned.
template <int Radius>
struct StripBlur {
  static constexpr int taps = 2 * Radius + 1;
  static constexpr bool gpu_only = true;
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 4;
  /// The quads to each side that a quad needs.
  static constexpr int halo = divide_up(Radius, 4);

  struct alignas(16) Quad {
    std::array<float, 4> pixels;
  };

  const float* in;
  float* out;
  Extent extent;
  int strip_height;
  Border border;
  std::array<float, taps> along_x;
  std::array<float, taps> along_y;

  template <bool Inside>
  [[nodiscard]] PHASELINE_HD Quad filter_row(int left, int y, int frame) const {
    const float* line = in + extent.index(0, y, frame);
    std::array<Quad, 2 * halo + 1> near;
    unrolled<2 * halo + 1>([&](int q) {
      const int x = left + 4 * (q - halo);
      if (Inside || (x >= 0 && x < extent.width)) {
        near[q] = *reinterpret_cast<const Quad*>(line + x);
      } else {
        unrolled<4>([&](int i) { near[q].pixels[i] = line[source_index(border, x + i, extent.width)]; });
      }
    });
    Quad sum{};
    unrolled<4 * taps>([&](int step) {
      const int at = 4 * halo - Radius + step % 4 + step / 4;
      sum.pixels[step % 4] += along_x[step / 4] * near[at / 4].pixels[at % 4];
    });
    return sum;
  }

  template <bool Inside>
  PHASELINE_HD void filter_strip(int left, int top, int frame) const {
    constexpr int together = Inside ? 4 : 1;  // Rows are read before any is stored, so their loads overlap.
    const int bottom = std::min(top + strip_height, extent.height);
    std::array<Quad, taps> sums{};
    for (int y = top - Radius; y < bottom + Radius; y += together) {
      std::array<Quad, together> rows;
      unrolled<together>([&](int j) {
        rows[j] =
            filter_row<Inside>(left, Inside ? y + j : source_index(border, y + j, extent.height), frame);
      });
      unrolled<together>([&](int j) {
        unrolled<4 * taps>([&](int step) {
          const int k = step / 4;
          const float earlier = k + 1 < taps ? sums[(k + 1) % taps].pixels[step % 4] : 0;
          sums[k].pixels[step % 4] = earlier + along_y[taps - 1 - k] * rows[j].pixels[step % 4];
        });
        const int done = y + j - Radius;
        if (done >= top && done < bottom)
          *reinterpret_cast<Quad*>(out + extent.index(left, done, frame)) = sums[0];
      });
    }
  }

  PHASELINE_HD void operator()(int quad, int strip, int frame) const {
    const int top = strip * strip_height;
    if (quad >= halo && 4 * (quad + halo) < extent.width && top >= Radius &&
        top + strip_height + Radius + 3 <= extent.height) {
      filter_strip<true>(4 * quad, top, frame);
    } else {
      filter_strip<false>(4 * quad, top, frame);
    }
  }
};

using StripKernels = Family<StripBlur<1>, StripBlur<2>, StripBlur<3>, StripBlur<4>, StripBlur<5>,
                            StripBlur<6>, StripBlur<7>, StripBlur<8>>;
StripKernels family_of(StripKernels);

}  // namespace phaseline::kernels
