// Discrete Fourier transforms of a few points that live in registers. Everything about the size is worked out
// at compile time, so each one compiles to straight-line arithmetic.
#pragma once

#include <array>
#include <numeric>

#include "core/kernels/complex.hpp"

namespace phaseline::kernels {

/// `Lanes` is float, or several floats that are transformed side by side.
template <class Lanes, std::size_t Size>
using Points = std::array<Complex<Lanes>, Size>;

/// exp(-2πi k/n), by its Taylor series because std::cos is not constexpr.
PHASELINE_HD constexpr Complex<float> unit_root(int k, int n) {
  const double angle = -2 * pi * (k % n) / n;
  double re = 0;
  double im = 0;
  double term = 1;
  for (int order = 0; order < 60; order += 2) {
    re += term;
    term *= angle / (order + 1);
    im += term;
    term *= -angle / (order + 2);
  }
  return {static_cast<float>(re), static_cast<float>(im)};
}

/// z exp(-2πi K/N)
template <int K, int N, class Lanes>
PHASELINE_HD Complex<Lanes> rotated(const Complex<Lanes>& z) {
  if constexpr (K == 0) {
    return z;
  } else if constexpr (4 * K == N) {
    return times_minus_i(z);
  } else {
    constexpr Complex<float> root = unit_root(K, N);
    return z * root;
  }
}

/// The factor to split off a size: the whole power of two, which needs no twiddles against an odd rest, or
/// else a small one. It is the size itself for a prime.
PHASELINE_HD constexpr int first_factor(int size) {
  const int power_of_two = size & -size;
  if (power_of_two == size) return size > 4 ? 4 : 2;
  if (power_of_two > 1) return power_of_two;
  return size % 3 == 0 ? 3 : size;
}

template <class Lanes, std::size_t Size>
PHASELINE_HD void dft(Points<Lanes, Size>& v);

/// Outputs k and N - k share their cosine and sine sums.
template <int N, class Lanes>
PHASELINE_HD void odd_prime_dft(Points<Lanes, N>& v) {
  constexpr int half = N / 2;
  const Complex<Lanes> first = v[0];
  Points<Lanes, half> sums;
  Points<Lanes, half> differences;
  unrolled<half>([&](auto j) {
    sums[j] = v[j + 1] + v[N - 1 - j];
    differences[j] = v[j + 1] - v[N - 1 - j];
    v[0] = v[0] + sums[j];
  });
  unrolled<half>([&](auto k) {
    Complex<Lanes> even = first;
    Complex<Lanes> odd{};
    unrolled<half>([&](auto j) {
      constexpr Complex<float> root = unit_root((decltype(j)::value + 1) * (decltype(k)::value + 1), N);
      even = even + scaled(sums[j], root.re);
      odd = j == 0 ? scaled(differences[j], root.im) : odd + scaled(differences[j], root.im);
    });
    v[k + 1] = even - times_minus_i(odd);
    v[N - 1 - k] = even + times_minus_i(odd);
  });
}

/// B transforms of size A, then A of size B: Good and Thomas's index map when the two are coprime, and
/// Cooley and Tukey's, with twiddles between the steps, when they are not.
template <int A, int B, class Lanes>
PHASELINE_HD void composite_dft(Points<Lanes, static_cast<std::size_t>(A) * B>& v) {
  constexpr int size = A * B;
  constexpr bool coprime = std::gcd(A, B) == 1;
  std::array<Points<Lanes, B>, A> rows;
  unrolled<B>([&](auto b) {
    Points<Lanes, A> column;
    unrolled<A>([&](auto a) { column[a] = v[(B * a + (coprime ? A : 1) * b) % size]; });
    dft(column);
    unrolled<A>([&](auto a) {
      rows[a][b] = rotated<(coprime ? 0 : decltype(a)::value * decltype(b)::value), size>(column[a]);
    });
  });
  unrolled<A>([&](auto a) { dft(rows[a]); });
  unrolled<size>([&](auto k) { v[k] = rows[k % A][coprime ? k % B : k / A]; });
}

/// v[k] = Σ v[j] exp(-2πi jk/Size)
template <class Lanes, std::size_t Size>
PHASELINE_HD void dft(Points<Lanes, Size>& v) {
  constexpr int size = Size;
  constexpr int factor = first_factor(size);
  if constexpr (size == 2) {
    v = {v[0] + v[1], v[0] - v[1]};
  } else if constexpr (factor == size) {
    odd_prime_dft<size, Lanes>(v);
  } else {
    composite_dft<factor, size / factor, Lanes>(v);
  }
}

/// The unnormalised inverse: the forward transform with real and imaginary parts exchanged, which is free.
template <class Lanes, std::size_t Size>
PHASELINE_HD void inverse_dft(Points<Lanes, Size>& v) {
  const auto exchange = [&](auto k) { v[k] = {v[k].im, v[k].re}; };
  unrolled<Size>(exchange);
  dft(v);
  unrolled<Size>(exchange);
}

}  // namespace phaseline::kernels
