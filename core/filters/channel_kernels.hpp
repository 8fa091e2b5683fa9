// Filter kernels that take one pixel at a time. Between Unpack and Pack, each colour channel is a frame.
#pragma once

#include <algorithm>

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"
#include "core/kernels/pixels.hpp"
#include "core/kernels/tally.hpp"

namespace phaseline::kernels {

/// With the weights of Rec. 709.
template <class Real>
PHASELINE_HD Real luminance(Real red, Real green, Real blue) {
  return static_cast<Real>(0.2126) * red + static_cast<Real>(0.7152) * green +
         static_cast<Real>(0.0722) * blue;
}

/// From interleaved channels of any real type: each from `first` on to a frame, or three to their luminance.
template <class Real>
struct Unpack {
  Pixels<Real> out;
  const void* in;
  PixelType type;
  int channels;
  int first;
  bool to_gray;

  template <class Pixel>
  PHASELINE_HD static Real gray_of(const Pixel* colour) {
    return luminance(to_real<Real>(colour[0]), to_real<Real>(colour[1]), to_real<Real>(colour[2]));
  }

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const std::int64_t at = out.extent.index(x, y) * channels + first + frame;
    out(x, y, frame) = with_pixels(in, type, [&](const auto* typed) {
      return to_gray ? gray_of(typed + at) : to_real<Real>(typed[at]);
    });
  }

  void row(int y, int frame) const {
    with_pixels(in, type, [&](const auto* typed) {
      typed += out.extent.index(0, y) * channels + first + frame;
      Real* to = &out(0, y, frame);
      for (int x = 0; to_gray && x < out.extent.width; ++x) to[x] = gray_of(typed + wide(x, channels));
      for (int x = 0; !to_gray && x < out.extent.width; ++x) to[x] = to_real<Real>(typed[wide(x, channels)]);
    });
  }
};

/// Of three frames.
template <class Real>
struct Luminance {
  Pixels<Real> out;
  Pixels<const Real> in;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    out(x, y) = luminance(in(x, y, 0), in(x, y, 1), in(x, y, 2));
  }
};

/// The nearest Pixel, with ties to even. Beyond an integer type's range it is its limit, and NaN is zero.
template <class Pixel, class Real>
PHASELINE_HD Pixel rounded_to(Real value, bool& saturated) {
  if constexpr (std::is_same_v<Pixel, Half>) {
    return to_half(value);
  } else if constexpr (std::is_integral_v<Pixel>) {
    constexpr Pixel lowest = std::numeric_limits<Pixel>::lowest();
    constexpr Pixel highest = std::numeric_limits<Pixel>::max();
    // A power of two, which a Real holds exactly where it cannot hold `highest`.
    constexpr Real beyond = 2 * static_cast<Real>((highest >> 1U) + 1);
    const Real whole = std::rint(value);
    saturated = !(whole >= static_cast<Real>(lowest) && whole < beyond);
    if (!saturated) return static_cast<Pixel>(whole);
    return whole > 0 ? highest : (whole < 0 ? lowest : 0);
  } else {
    return static_cast<Pixel>(value);
  }
}

/// The reverse of Unpack.
template <class Real>
struct Pack {
  Pixels<const Real> in;
  int channels;
  void* out;
  PixelType type;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int channel) const {
    bool saturated = false;
    with_pixels(nullptr, type, [&](const auto* tag) {
      using Pixel = std::remove_cvref_t<decltype(*tag)>;
      static_cast<Pixel*>(out)[in.extent.index(x, y) * channels + channel] =
          rounded_to<Pixel>(in(x, y, channel), saturated);
    });
    if (saturated) Tally::add(tally->saturated);
  }
};

template <class Real>
struct Flip {
  Pixels<Real> out;
  Pixels<const Real> in;
  bool along_x;
  bool along_y;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    out(x, y, frame) =
        in(along_x ? in.extent.width - 1 - x : x, along_y ? in.extent.height - 1 - y : y, frame);
  }

  void row(int y, int frame) const {
    const auto [width, height] = in.extent;
    const Real* from = &in(0, along_y ? height - 1 - y : y, frame);
    if (along_x) {
      std::reverse_copy(from, from + width, &out(0, y, frame));
    } else {
      std::copy_n(from, width, &out(0, y, frame));
    }
  }
};

/// Of the finite pixels.
template <class Real>
struct FindRange {
  Pixels<const Real> image;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const auto value = static_cast<float>(image(x, y, frame));
    if (std::isfinite(value)) tally->include(Range{value, value});
  }

  void row(int y, int frame) const {
    // Several ranges side by side, since one would make each pixel wait for the last.
    constexpr int lanes = 32;
    std::array<float, lanes> low;
    std::array<float, lanes> high;
    low.fill(Range{}.low);
    high.fill(Range{}.high);
    const int whole = image.extent.width / lanes * lanes;
    for (int x = 0; x < whole; x += lanes) {
      const Real* pixels = &image(x, y, frame);
      for (int lane = 0; lane < lanes; ++lane) {
        const auto value = static_cast<float>(pixels[lane]);
        const float finite = value + 0 * value;  // NaN for an infinity, and NaN loses both comparisons.
        low[lane] = finite < low[lane] ? finite : low[lane];
        high[lane] = finite > high[lane] ? finite : high[lane];
      }
    }
    for (int x = whole; x < image.extent.width; ++x) (*this)(x, y, frame);
    tally->include(
        Range{*std::min_element(low.begin(), low.end()), *std::max_element(high.begin(), high.end())});
  }
};

/// (in - low) · gain, kept within 0 and `top`.
template <class Real>
struct Stretch {
  Pixels<Real> out;
  Pixels<const Real> in;
  Real low;
  Real gain;
  Real top;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    out(x, y, frame) = clamp<Real>((in(x, y, frame) - low) * gain, 0, top);
  }
};

/// Multiplies the half spectrum of a real grid by 1/(1 + (f/cutoff)^2n) or its complement, and normalises.
template <class Real>
struct ButterworthGain {
  Pixels<Complex<Real>> spectrum;
  Extent grid;
  Real cutoff;
  int order;
  bool high_pass;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real fx = static_cast<Real>(x) / (static_cast<Real>(grid.width) * cutoff);
    const Real fy = static_cast<Real>(folded(y, grid.height)) / (static_cast<Real>(grid.height) * cutoff);
    Real power = 1;
    for (int i = 0; i < order; ++i) power *= fx * fx + fy * fy;
    const Real low_pass = 1 / (1 + power);
    spectrum(x, y) =
        scaled(spectrum(x, y), (high_pass ? 1 - low_pass : low_pass) / static_cast<Real>(grid.area()));
  }
};

using ChannelKernels = InBothPrecisions<Unpack, Luminance, Pack, Flip, FindRange, Stretch, ButterworthGain>;
ChannelKernels family_of(ChannelKernels);

}  // namespace phaseline::kernels
