// Eight floats at a time, on whatever vector unit the processor has.
#pragma once

#include <array>
#include <bit>
#include <cstring>

#include "core/kernels/lanes.hpp"

namespace phaseline::cpu {

inline constexpr int lanes = 8;
using kernels::Floats;
using Ints = std::int32_t __attribute__((vector_size(32)));
using Point = kernels::Complex<Floats>;
using Square = std::array<Floats, lanes>;

#ifdef __x86_64__
template <class Body>
[[gnu::flatten, gnu::noinline, gnu::target("avx2,fma")]] void run_avx2(const Body& body) {
  body();
}

/// Few processors lack AVX2, and optimising a second copy for them would double the time to compile.
template <class Body>
[[gnu::cold, gnu::noinline]] void run_baseline(const Body& body) {
  body();
}

/// Runs `body`, with all that it calls inlined and compiled for the best instructions that this processor
/// has. Vectors must not cross this boundary by value.
template <class Body>
void vectorised(const Body& body) {
  __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? run_avx2(body) : run_baseline(body);
}
#else
template <class Body>
[[gnu::flatten, gnu::noinline]] void vectorised(const Body& body) {
  body();
}
#endif

inline Floats load(const float* from) {
  Floats v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

inline void store(Floats v, float* to) { std::memcpy(to, &v, sizeof v); }
inline Floats splat(float value) { return value - Floats{}; }
inline Floats minimum(Floats a, Floats b) { return a < b ? a : b; }
inline Floats maximum(Floats a, Floats b) { return a > b ? a : b; }
inline Ints bits_of(Floats v) { return reinterpret_cast<Ints>(v); }
inline Floats from_bits(Ints bits) { return reinterpret_cast<Floats>(bits); }

inline void transpose(Square& m) {
  Square t;
  kernels::unrolled<4>([&](auto i) {
    t[2 * i] = __builtin_shufflevector(m[2 * i], m[2 * i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    t[2 * i + 1] = __builtin_shufflevector(m[2 * i], m[2 * i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  });
  Square u;
  kernels::unrolled<4>([&](auto i) {
    const int from = i / 2 * 4 + i % 2;
    u[2 * i] = __builtin_shufflevector(t[from], t[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    u[2 * i + 1] = __builtin_shufflevector(t[from], t[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  });
  kernels::unrolled<4>([&](auto i) {
    m[i] = __builtin_shufflevector(u[i], u[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    m[i + 4] = __builtin_shufflevector(u[i], u[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  });
}

/// Reads eight vectors with from(i), and hands the transposed ones to to(i, vector).
template <class From, class To>
void transposed(const From& from, const To& to) {
  Square m;
  kernels::unrolled<lanes>([&](int i) { m[i] = from(i); });
  transpose(m);
  kernels::unrolled<lanes>([&](int i) { to(i, m[i]); });
}

/// c0 + x (c1 + x (c2 + ...))
template <class... Rest>
Floats polynomial(Floats x, double c0, double c1, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return static_cast<float>(c0) + x * static_cast<float>(c1);
  } else {
    return static_cast<float>(c0) + x * polynomial(x, c1, rest...);
  }
}

/// Adding this rounds a float below 2²² to a whole number, and leaves that number in the low bits.
inline constexpr float rounding_shift = 0x1.8p23F;

/// The natural logarithm of positive, normal numbers: e ln 2 + 2 artanh((m - 1)/(m + 1)), with √½ ≤ m < √2.
inline Floats log(Floats x) {
  const Ints exponent = (bits_of(x) - 0x3f3504f3) >> 23;
  const Floats m = from_bits(bits_of(x) - (exponent << 23));
  const Floats s = (m - 1) / (m + 1);
  return __builtin_convertvector(exponent, Floats) * 0.69314718F +
         s * polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9);
}

/// 2^x, but no less than 2⁻⁴⁰: an opaque body must not fill the transforms with slow subnormal numbers.
inline Floats exp2(Floats x) {
  x = minimum(maximum(x, splat(-40)), splat(126));
  const Floats shifted = x + rounding_shift;
  const Floats r = (x - (shifted - rounding_shift)) * 0.69314718F;
  const Floats fraction = polynomial(r, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
  return from_bits(bits_of(fraction) + (bits_of(shifted) << 23));
}

/// exp(2πi turns), from the Taylor series about the nearest half turn.
inline Point cis_turns(Floats turns) {
  const Floats shifted = 2 * turns + rounding_shift;
  const Floats a = (2 * turns - (shifted - rounding_shift)) * static_cast<float>(kernels::pi);
  const Floats a2 = a * a;
  const Floats cosine =
      polynomial(a2, 1, -1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800, 1. / 479001600);
  const Floats sine = a * polynomial(a2, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800);
  const Ints sign = bits_of(shifted) << 31;
  return {from_bits(bits_of(cosine) ^ sign), from_bits(bits_of(sine) ^ sign)};
}

}  // namespace phaseline::cpu
