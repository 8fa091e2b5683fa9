// Several floats that one thread works on side by side.
#pragma once

#include "core/kernels/complex.hpp"

namespace phaseline::kernels {

/// The GPU's lanes. A complex pair is 16 bytes, which is its widest access.
struct alignas(8) Pair {
  float a;
  float b;
};

PHASELINE_HD Pair operator+(Pair x, Pair y) { return {x.a + y.a, x.b + y.b}; }
PHASELINE_HD Pair operator-(Pair x, Pair y) { return {x.a - y.a, x.b - y.b}; }
PHASELINE_HD Pair operator-(Pair x) { return {-x.a, -x.b}; }
PHASELINE_HD Pair operator*(Pair x, Pair y) { return {x.a * y.a, x.b * y.b}; }
PHASELINE_HD Pair operator*(Pair x, float y) { return {x.a * y, x.b * y}; }

/// The CPU's lanes.
using Floats = float __attribute__((vector_size(32)));

/// Those of the processor that this is compiled for.
#ifdef __CUDA_ARCH__
using NativeLanes = Pair;
#else
using NativeLanes = Floats;
#endif

/// A complex transform takes two real images at once, so a point holds a value of this many.
template <class Lanes>
inline constexpr int reals_in = sizeof(Complex<Lanes>) / sizeof(float);

/// The point that holds value_of(0), value_of(1), ... Neighbours share a lane, as its two parts.
template <class Lanes, class ValueOf>
PHASELINE_HD Complex<Lanes> pack(const ValueOf& value_of) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return Complex<Lanes>{Lanes{value_of(2 * Lane)...}, Lanes{value_of(2 * Lane + 1)...}};
  }
  (std::make_integer_sequence<int, reals_in<Lanes> / 2>{});
}

/// The way back: it calls take(index, value) for each.
template <class Lanes, class Take>
PHASELINE_HD void unpack(const Complex<Lanes>& point, const Take& take) {
  if constexpr (std::is_same_v<Lanes, Pair>) {
    take(0, point.re.a);
    take(1, point.im.a);
    take(2, point.re.b);
    take(3, point.im.b);
  } else {
    unrolled<reals_in<Lanes>>([&](int i) { take(i, i % 2 == 0 ? point.re[i / 2] : point.im[i / 2]); });
  }
}

}  // namespace phaseline::kernels
