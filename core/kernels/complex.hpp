#pragma once

#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

/// Laid out as std::complex, but usable on the device, and with a vector of lanes for T.
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;
};

template <class T>
PHASELINE_HD Complex<T> operator+(const Complex<T>& a, const Complex<T>& b) {
  return {a.re + b.re, a.im + b.im};
}

template <class T>
PHASELINE_HD Complex<T> operator-(const Complex<T>& a, const Complex<T>& b) {
  return {a.re - b.re, a.im - b.im};
}

template <class T, class Scalar>
PHASELINE_HD Complex<T> operator*(const Complex<T>& a, const Complex<Scalar>& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

template <class T, class Factor>
PHASELINE_HD Complex<T> scaled(const Complex<T>& a, const Factor& factor) {
  return {a.re * factor, a.im * factor};
}

template <class T>
PHASELINE_HD Complex<T> conjugate(const Complex<T>& a) {
  return {a.re, -a.im};
}

template <class T>
PHASELINE_HD Complex<T> times_minus_i(const Complex<T>& a) {
  return {a.im, -a.re};
}

/// |a|²
template <class T>
PHASELINE_HD T norm(const Complex<T>& a) {
  return a.re * a.re + a.im * a.im;
}

}  // namespace phaseline::kernels
