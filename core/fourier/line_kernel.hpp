// A line kernel is a batch of 1-D Fourier transforms with whatever comes before and after them fused in:
//
//   LinePlan line_plan;
//   template <class Lanes> Complex<Lanes> load(int n, int line, int group) const;
//   template <class Lanes> void store(const Complex<Lanes>& value, int k, int line, int group) const;
//
// Each back end calls store(Σ load(n) exp(-2πi nk/length), k) for every k, with its own lanes.
#pragma once

#include "core/fourier/line_fft.hpp"
#include "core/kernels/lanes.hpp"

namespace phaseline::kernels {

/// Beyond this, a thread of the GPU runs out of registers.
inline constexpr int longest_part = 4096;

/// What a block of the GPU needs for one part.
constexpr std::size_t bytes_of_part(LineLayout layout) {
  return (layout.slots() + layout.outer) * sizeof(Complex<Pair>);
}

/// A longer line takes one more step of decimation in frequency, as it is loaded: part p gives the
/// frequencies p, p + parts, ... Each part reads the whole line, so such a kernel cannot work in place.
struct LinePlan {
  LineLayout layout;
  int parts;
  Twiddles twiddles;
  const Complex<float>* roots;  ///< [p][n] = exp(-2πi pn/length)

  [[nodiscard]] PHASELINE_HD constexpr int length() const { return parts * layout.length(); }

  /// What point n of the line adds to point n modulo the layout's length of a part.
  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes> folded(const Complex<Lanes>& point, int n, int part) const {
    return part == 0 ? point : point * roots[part * length() + n];
  }
};

}  // namespace phaseline::kernels
