// Pixel kernels that rearrange, convert and reduce images.
#pragma once

#include <algorithm>

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"
#include "core/kernels/pixels.hpp"

namespace phaseline::kernels {

/// Pads and crops: the input's first pixel lands at `origin`, which may lie outside the output. It moves
/// pixels without reading them, so one unsigned `Word` serves every type of its size.
template <class Word>
struct Reframe {
  Pixels<Word> out;
  Pixels<const Word> in;
  Offset origin;
  Border border;
  Word constant;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const int from_x = source_index(border, x - origin.x, in.extent.width);
    const int from_y = source_index(border, y - origin.y, in.extent.height);
    out(x, y, frame) = from_x < 0 || from_y < 0 ? constant : in(from_x, from_y, frame);
  }

  void row(int y, int frame) const {
    const int from_y = source_index(border, y - origin.y, in.extent.height);
    const int begin = clamp(origin.x, 0, out.extent.width);
    const int end = from_y < 0 ? begin : clamp(origin.x + in.extent.width, begin, out.extent.width);
    fill_margin(0, begin, y, frame);
    fill_margin(end, out.extent.width, y, frame);
    if (end > begin) std::copy_n(&in(begin - origin.x, from_y, frame), end - begin, &out(begin, y, frame));
  }

  void fill_margin(int begin, int end, int y, int frame) const {
    if (begin == end) return;
    if (border != Border::constant && border != Border::edge) {
      for (int x = begin; x < end; ++x) (*this)(x, y, frame);
      return;
    }
    // A constant or a repeated edge is one value all along a margin.
    (*this)(begin, y, frame);
    Word* first = &out(begin, y, frame);
    std::fill_n(first + 1, end - begin - 1, Word{*first});
  }
};

/// Any real pixel type to Real, or to the real part of a complex number.
template <class Real>
struct Convert {
  Pixels<Real> out;
  const void* in;
  PixelType type;
  bool to_complex;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const std::int64_t at = out.extent.index(x, y, frame);
    out.data[to_complex ? 2 * at : at] =
        with_pixels(in, type, [at](const auto* typed) { return to_real<Real>(typed[at]); });
    if (to_complex) out.data[2 * at + 1] = 0;
  }
};

/// wave(x, y) *= along_x[x] · along_y[y], from one row of each table.
template <class Real>
struct MultiplySeparable {
  Pixels<Complex<Real>> wave;
  Pixels<const Complex<Real>> along_x;
  Pixels<const Complex<Real>> along_y;
  int row = 0;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    wave(x, y, frame) = wave(x, y, frame) * (along_x(x, row) * along_y(y, row));
  }
};

/// Writes or adds weight · in, from one place in it to another in `out`.
template <class Real>
struct Paste {
  Pixels<const Real> in;
  Offset from;
  Pixels<Real> out;
  Offset origin;
  Real weight;
  bool add;
  bool transpose;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const Real value = transpose ? in(y + from.x, x + from.y, frame) : in(x + from.x, y + from.y, frame);
    Real& pixel = out(x + origin.x, y + origin.y, frame);
    pixel = (add ? pixel : 0) + weight * value;
  }
};

/// |wave|²
template <class Real>
struct Intensity {
  Pixels<Real> out;
  Pixels<const Complex<Real>> wave;

  PHASELINE_HD void operator()(int x, int y, int frame) const { out(x, y, frame) = norm(wave(x, y, frame)); }
};

/// Along one axis, out[i] = Σ taps[k] · in[start + i · step + k]: a blur, a binning, or both at once.
template <class Real>
struct Correlate {
  Pixels<Real> out;
  Pixels<const Real> in;
  bool vertical;
  Pixels<const Real> taps;
  int start;
  int step;
  Border border;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const int size = vertical ? in.extent.height : in.extent.width;
    const std::int64_t stride = vertical ? in.extent.width : 1;
    const Real* line = in.data + (vertical ? in.extent.index(x, 0, frame) : in.extent.index(0, y, frame));
    const int first = start + (vertical ? y : x) * step;
    Real sum = 0;
    if (first >= 0 && first + taps.extent.width <= size) {
      line += first * stride;
      for (int k = 0; k < taps.extent.width; ++k) sum += taps.data[k] * line[k * stride];
    } else {
      for (int k = 0; k < taps.extent.width; ++k) {
        const int from = source_index(border, first + k, size);
        if (from >= 0) sum += taps.data[k] * line[from * stride];
      }
    }
    out(x, y, frame) = sum;
  }

  /// Several sums side by side, so that the GPU has as many loads under way.
  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int frame) const {
    const int bottom = top + (Rows - 1) * stride;
    const int first = start + (vertical ? top : x) * step;
    const int end = start + (vertical ? bottom : x) * step + taps.extent.width;
    if (bottom >= out.extent.height || first < 0 || end > (vertical ? in.extent.height : in.extent.width)) {
      for (int y = top; y <= bottom && y < out.extent.height; y += stride) (*this)(x, y, frame);
      return;
    }
    const Real* from = vertical ? &in(x, first, frame) : &in(first, top, frame);
    const std::int64_t between_rows = wide(stride * (vertical ? step : 1), in.extent.width);
    std::array<Real, Rows> sums{};
    for (int k = 0; k < taps.extent.width; ++k, from += vertical ? in.extent.width : 1) {
      const Real tap = taps.data[k];
      unrolled<Rows>([&](int i) { sums[i] += tap * from[i * between_rows]; });
    }
    unrolled<Rows>([&](int i) { out(x, top + i * stride, frame) = sums[i]; });
  }

  /// The same sums with the loops exchanged, which the CPU can vectorise.
  void row(int y, int frame) const {
    Real* sums = &out(0, y, frame);
    const int width = out.extent.width;
    const int begin = vertical ? 0 : clamp(divide_up(-start, step), 0, width);
    const int end =
        vertical ? width : clamp((in.extent.width - taps.extent.width - start + step) / step, begin, width);
    for (int x = 0; x < begin; ++x) (*this)(x, y, frame);
    for (int x = end; x < width; ++x) (*this)(x, y, frame);
    for (int x = begin; x < end; ++x) sums[x] = 0;
    for (int k = 0; k < taps.extent.width; ++k) {
      const int from_y = vertical ? source_index(border, start + y * step + k, in.extent.height) : y;
      if (from_y < 0) continue;
      const Real* from = in.data + in.extent.index(vertical ? 0 : start + k, from_y, frame);
      const Real tap = taps.data[k];
      const std::int64_t stride = vertical ? 1 : step;
      for (int x = begin; x < end; ++x) sums[x] += tap * from[x * stride];
    }
  }
};

/// out = a · x + b · y. `out` may be either.
template <class Real>
struct Combine {
  Pixels<Real> out;
  Real a;
  Pixels<const Real> x;
  Real b;
  Pixels<const Real> y;

  PHASELINE_HD void operator()(int column, int row, int frame) const {
    const std::int64_t at = out.extent.index(column, row, frame);
    out.data[at] = a * x.data[at] + b * y.data[at];
  }
};

/// Resizes frames, so that their outer edges stay where they are, and multiplies them by `weight`.
template <class Real>
struct Zoom {
  Pixels<Real> out;
  Pixels<const Real> in;
  Real weight = 1;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    out(x, y, frame) =
        weight * bilinear(&in(0, 0, frame), in.extent, (x + 0.5) * in.extent.width / out.extent.width - 0.5,
                          (y + 0.5) * in.extent.height / out.extent.height - 0.5);
  }
};

using Word128 = std::array<std::uint64_t, 2>;

using ImageKernels =
    InBothPrecisions<Convert, MultiplySeparable, Paste, Intensity, Correlate, Combine,
                     Zoom>::And<Reframe<std::uint8_t>, Reframe<std::uint16_t>, Reframe<std::uint32_t>,
                                Reframe<std::uint64_t>, Reframe<Word128>>;
ImageKernels family_of(ImageKernels);

}  // namespace phaseline::kernels
