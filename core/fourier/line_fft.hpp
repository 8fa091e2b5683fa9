// The transform of one line inside a fused kernel, for the GPU and the CPU alike.
//
// A line of R·Q·Q points is transformed in place in three stages, by decimation in frequency:
//
//   outer    Q² butterflies of R points, Q² apart.  It leaves R independent blocks of Q² points.
//   middle   R·Q butterflies of Q points, Q apart, within a block.
//   inner    R·Q butterflies of Q neighbouring points.
//
// The spectrum comes out in digit-reversed order and the inverse takes it in that order, so a convolution
// never sorts anything: its inner stage transforms, multiplies and inverts without leaving the registers. The
// butterflies of a stage are independent, and the caller decides which thread runs which.
#pragma once

#include "core/fourier/butterfly.hpp"

namespace phaseline::kernels {

enum class Direction { forward, inverse };

/// Where the points of a line are kept, and which frequency each holds after the forward transform.
struct LineLayout {
  int outer;  ///< R
  int inner;  ///< Q

  [[nodiscard]] PHASELINE_HD constexpr int length() const { return outer * inner * inner; }
  /// The number of butterflies in the middle stage, and in the inner one.
  [[nodiscard]] PHASELINE_HD constexpr int groups() const { return outer * inner; }
  /// A spare slot after every Q points spreads each stage over shared memory's banks, or the cache's sets.
  [[nodiscard]] PHASELINE_HD constexpr int slot(int point) const {
    return point + static_cast<int>(static_cast<unsigned>(point) / static_cast<unsigned>(inner));
  }
  [[nodiscard]] PHASELINE_HD constexpr int slots() const { return slot(length()); }

  /// The frequency of output `k` of inner butterfly `group`.
  [[nodiscard]] PHASELINE_HD constexpr int frequency(int group, int k) const {
    return group / inner + outer * (group % inner) + groups() * k;
  }
  [[nodiscard]] PHASELINE_HD constexpr int slot_of_frequency(int k) const {
    return (k % outer * inner + k / outer % inner) * (inner + 1) + k / groups();
  }
  /// Where a table of factors keeps the one for output `k` of `group`: neighbouring threads read neighbours.
  [[nodiscard]] PHASELINE_HD constexpr int factor_index(int group, int k) const {
    return k * groups() + group;
  }

  /// A real line has this many distinct frequencies, here called columns.
  [[nodiscard]] PHASELINE_HD constexpr int columns() const { return length() / 2 + 1; }
  /// Columns are numbered in the order that they lie in the line, with Nyquist's last.
  [[nodiscard]] PHASELINE_HD constexpr int frequency_of_column(int column) const {
    return column >= length() / 2 ? length() / 2 : frequency(column / (inner / 2), column % (inner / 2));
  }
  [[nodiscard]] PHASELINE_HD constexpr int slot_of_negative(int k) const {
    return slot_of_frequency(k == 0 ? 0 : length() - k);
  }
};

/// The lengths that have fused kernels. Each is at most a quarter above the one before.
inline constexpr std::array<LineLayout, 23> ladder{
    {{4, 8},   {5, 8},   {6, 8},   {7, 8},   {8, 8},   {10, 8},  {12, 8},  {14, 8},
     {4, 16},  {5, 16},  {6, 16},  {7, 16},  {8, 16},  {9, 16},  {10, 16}, {12, 16},
     {14, 16}, {16, 16}, {18, 16}, {20, 16}, {24, 16}, {28, 16}, {32, 16}}};

struct Twiddles {
  const Complex<float>* outer;   ///< [k][j] = exp(-2πi jk/RQ²), k < R, j < Q²
  const Complex<float>* middle;  ///< [k][j] = exp(-2πi jk/Q²), k < Q, j < Q
};

/// Multiplies v[k] by powers[k·Stride], or by its conjugate in the inverse.
template <Direction Way, int Stride, class Lanes, std::size_t Size>
PHASELINE_HD void twiddle(Points<Lanes, Size>& v, const Complex<float>* powers) {
  unrolled<Size - 1>([&](auto i) {
    constexpr int k = decltype(i)::value + 1;
    // Two lanes (the GPU) are short of load bandwidth and eight (the CPU) of arithmetic, so the first reads a
    // third of the powers and multiplies for the others.
    constexpr bool derived = sizeof(Lanes) <= 2 * sizeof(float) && k > 4 && k % 4 != 0;
    const Complex<float> w =
        derived ? powers[wide(k - k % 4, Stride)] * powers[wide(k % 4, Stride)] : powers[wide(k, Stride)];
    v[k] = v[k] * (Way == Direction::forward ? w : conjugate(w));
  });
}

template <Direction Way, int TwiddleStride, class Lanes, std::size_t Size>
PHASELINE_HD void butterfly(Points<Lanes, Size>& v, const Complex<float>* powers) {
  if constexpr (Way == Direction::forward) {
    dft(v);
    twiddle<Way, TwiddleStride>(v, powers);
  } else {
    twiddle<Way, TwiddleStride>(v, powers);
    inverse_dft(v);
  }
}

template <int Size, int Stride, class Lanes>
PHASELINE_HD Points<Lanes, Size> gather(const Complex<Lanes>* first) {
  Points<Lanes, Size> v;
  unrolled<Size>([&](auto k) { v[k] = {first[wide(k, Stride)].re, first[wide(k, Stride)].im}; });
  return v;
}

template <int Stride, class Lanes, std::size_t Size>
PHASELINE_HD void scatter(const Points<Lanes, Size>& v, Complex<Lanes>* first) {
  unrolled<Size>([&](auto k) { first[wide(k, Stride)] = {v[k].re, v[k].im}; });
}

/// Outer butterfly j holds the points j, j + Q², j + 2Q², ...
template <int R, int Q>
struct OuterStage {
  static constexpr int butterflies = Q * Q;
  static constexpr int stride = Q * Q + Q;

  template <class Lanes>
  PHASELINE_HD static void forward(int j, Points<Lanes, R>& v, Complex<Lanes>* line, Twiddles twiddles) {
    butterfly<Direction::forward, Q * Q>(v, twiddles.outer + j);
    scatter<stride>(v, line + LineLayout{R, Q}.slot(j));
  }

  /// For points that are in `line` already.
  template <class Lanes>
  PHASELINE_HD static void forward(int j, Complex<Lanes>* line, Twiddles twiddles) {
    Points<Lanes, R> v = gather<R, stride>(line + LineLayout{R, Q}.slot(j));
    forward(j, v, line, twiddles);
  }

  template <class Lanes>
  PHASELINE_HD static Points<Lanes, R> inverse(int j, const Complex<Lanes>* line, Twiddles twiddles) {
    Points<Lanes, R> v = gather<R, stride>(line + LineLayout{R, Q}.slot(j));
    butterfly<Direction::inverse, Q * Q>(v, twiddles.outer + j);
    return v;
  }
};

template <Direction Way, int Q, class Lanes>
PHASELINE_HD void middle_stage(int group, Complex<Lanes>* line, Twiddles twiddles) {
  const int j = group % Q;
  Complex<Lanes>* first = line + ((group - j) * (Q + 1) + j);
  Points<Lanes, Q> v = gather<Q, Q + 1>(first);
  butterfly<Way, Q>(v, twiddles.middle + j);
  scatter<Q + 1>(v, first);
}

template <Direction Way, int Q, class Lanes>
PHASELINE_HD void inner_stage(int group, Complex<Lanes>* line) {
  Complex<Lanes>* first = line + wide(group, Q + 1);
  Points<Lanes, Q> v = gather<Q, 1>(first);
  if constexpr (Way == Direction::forward) {
    dft(v);
  } else {
    inverse_dft(v);
  }
  scatter<1>(v, first);
}

/// The inner stage there and back. multiply(z, group, k) gives the filtered value of output k.
template <int Q, class Lanes, class Multiply>
PHASELINE_HD void inner_convolution(int group, Complex<Lanes>* line, const Multiply& multiply) {
  Complex<Lanes>* first = line + wide(group, Q + 1);
  Points<Lanes, Q> v = gather<Q, 1>(first);
  dft(v);
  unrolled<Q>([&](auto k) { v[k] = multiply(v[k], group, int{k}); });
  inverse_dft(v);
  scatter<1>(v, first);
}

template <class Lanes>
struct ComplexPair {
  Complex<Lanes> first;
  Complex<Lanes> second;
};

/// Two real rows a and b are transformed as one line a + ib. Its values at ±k give twice A(k) and twice B(k).
template <class Lanes>
PHASELINE_HD ComplexPair<Lanes> separate_rows(const Complex<Lanes>& positive,
                                              const Complex<Lanes>& negative) {
  return {positive + conjugate(negative), times_minus_i(positive - conjugate(negative))};
}

/// The way back: the values at +k and -k of the spectrum of a + ib.
template <class Lanes>
PHASELINE_HD ComplexPair<Lanes> combine_rows(const Complex<Lanes>& a, const Complex<Lanes>& b) {
  return {a - times_minus_i(b), conjugate(a + times_minus_i(b))};
}

}  // namespace phaseline::kernels
