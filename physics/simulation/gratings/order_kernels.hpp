// Pixel kernels that lay the terms of orders.hpp over a sample. A complex image is two frames.
#pragma once

#include <bit>

#include "core/fourier/transmission.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// out(frame) = Σ weights(frame, layer) · ∇thickness(layer), over a window, with gradients for each sample.
template <class Real>
struct WeighGradients {
  Pixels<Real> out;
  Pixels<const Real> thickness;
  Offset origin;
  int layers;
  /// [frame][layer][x or y]
  Pixels<const Real> weights;
  Real limit;

  PHASELINE_HD void operator()(int column, int row, int frame) const {
    const int x = column + origin.x;
    const int y = row + origin.y;
    const int left = std::max(x - 1, 0);
    const int right = std::min(x + 1, thickness.extent.width - 1);
    const int above = std::max(y - 1, 0);
    const int below = std::min(y + 1, thickness.extent.height - 1);
    Real sum = 0;
    for (int layer = 0; layer < layers; ++layer) {
      const Real* weight = &weights(2 * (frame * layers + layer), 0);
      sum += weight[0] * (thickness(right, y, layer) - thickness(left, y, layer)) +
             weight[1] * (thickness(x, below, layer) - thickness(x, above, layer));
    }
    out(column, row, frame) = clamp(sum / 2, -limit, limit);
  }
};

/// transmitted_wave() to 1e-6, by Taylor's series, which unlike the library's functions a CPU can vectorise.
template <class Real>
PHASELINE_HD Complex<Real> transmitted_in_lanes(Real log2_amplitude, Real turns) {
#ifndef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    const float exponent = clamp(log2_amplitude, -120.0F, 120.0F);
    const float whole = std::nearbyint(exponent);
    const float e = (exponent - whole) * std::numbers::ln2_v<float>;
    const float amplitude =
        std::bit_cast<float>((static_cast<int>(whole) + 127) << 23) *
        (1 + e * (1 + e * (1 / 2.F + e * (1 / 6.F + e * (1 / 24.F + e * (1 / 120.F + e / 720.F))))));
    // Half of the angle, whose wave is then squared.
    const float a = (turns - std::nearbyint(turns)) * static_cast<float>(pi);
    const float a2 = a * a;
    const float sine =
        a * (1 - a2 * (1 / 6.F -
                       a2 * (1 / 120.F - a2 * (1 / 5040.F - a2 * (1 / 362880.F - a2 * (1 / 39916800.F))))));
    const float cosine =
        1 - a2 * (1 / 2.F - a2 * (1 / 24.F - a2 * (1 / 720.F - a2 * (1 / 40320.F - a2 * (1 / 3628800.F)))));
    return {amplitude * (cosine * cosine - sine * sine), amplitude * 2 * sine * cosine};
  }
#endif
  return transmitted_wave(log2_amplitude, turns);
}

/// One term behind the sample, summed over the spectrum.
template <class Real>
struct SumOverSpectrum {
  Pixels<Real> out;
  Pixels<const Real> thickness;
  Offset origin;
  /// Λ·∇thickness, for each layer.
  Pixels<const Real> slopes;
  int layers;
  int lines;
  const Complex<Real>* amplitudes;
  /// [line][layer]: on the intensity for each µm, and on the turns for each unit of slope.
  const Interaction<Real>* interactions;
  /// A row for each line, with a factor on each row of the thickness; or empty.
  Pixels<const Real> profiles;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const { run<1>(x, y); }

  void row(int y, int /*frame*/) const {
    constexpr int lanes = 32;
    const int width = out.extent.width;
    for (int x = 0; x < width && width < lanes; ++x) run<1>(x, y);
    for (int x = 0; x < width && width >= lanes; x += lanes) run<lanes>(std::min(x, width - lanes), y);
  }

  template <int Count>
  PHASELINE_HD void run(int x, int y) const {
    std::array<Real, Count> real{};
    std::array<Real, Count> imaginary{};
    const bool is_empty = is_clear<Count>(x, y);
    for (int line = 0; line < lines; ++line) {
      const Complex<Real> amplitude = profiles.data != nullptr
                                          ? scaled(amplitudes[line], profiles(y + origin.y, line))
                                          : amplitudes[line];
      if (is_empty) {
        real[0] += amplitude.re;
        imaginary[0] += amplitude.im;
        continue;
      }
      std::array<Real, Count> exponent{};
      std::array<Real, Count> turns{};
      for (int layer = 0; layer < layers; ++layer) {
        const Interaction<Real> own = interactions[line * layers + layer];
        const Real* path = &thickness(x + origin.x, y + origin.y, layer);
        const Real* slope = &slopes(x, y, layer);
        for (int i = 0; i < Count; ++i) {
          exponent[i] += own.log2_amplitude * path[i];
          turns[i] += own.turns * slope[i];
        }
      }
      for (int i = 0; i < Count; ++i) {
        const Complex<Real> value = amplitude * transmitted_in_lanes(exponent[i], turns[i]);
        real[i] += value.re;
        imaginary[i] += value.im;
      }
    }
    for (int i = 0; i < Count; ++i) {
      out(x + i, y, 0) = real[is_empty ? 0 : i];
      out(x + i, y, 1) = imaginary[is_empty ? 0 : i];
    }
  }

  template <int Count>
  [[nodiscard]] PHASELINE_HD bool is_clear(int x, int y) const {
    for (int layer = 0; layer < layers; ++layer) {
      for (int i = 0; i < Count; ++i) {
        if (thickness(x + i + origin.x, y + origin.y, layer) != 0 || slopes(x + i, y, layer) != 0)
          return false;
      }
    }
    return true;
  }
};

/// Moves an image by a field of small deflections d, and keeps its sum: out = in - ∇·(d in).
template <class Real>
struct Deflect {
  Pixels<Real> out;
  Pixels<const Real> in;
  /// Along x and along y, in samples.
  Pixels<const Real> deflection;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const auto flow = [&](int column, int row, int axis) {
      column = clamp(column, 0, in.extent.width - 1);
      row = clamp(row, 0, in.extent.height - 1);
      return in(column, row, frame) * deflection(column, row, axis);
    };
    out(x, y, frame) =
        in(x, y, frame) - (flow(x + 1, y, 0) - flow(x - 1, y, 0) + flow(x, y + 1, 1) - flow(x, y - 1, 1)) / 2;
  }
};

/// A complex image at an imaginary offset, to first order, times exp(2πi (start + turns·(x, y))).
template <class Real>
struct Modulate {
  Pixels<Real> out;
  Pixels<const Real> in;
  /// In samples.
  std::array<double, 2> offset;
  double start;
  std::array<double, 2> turns;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto slope = [&](int part) {
      const auto at = [&](int column, int row) {
        return in(clamp(column, 0, in.extent.width - 1), clamp(row, 0, in.extent.height - 1), part);
      };
      return (static_cast<Real>(offset[0]) * (at(x + 1, y) - at(x - 1, y)) +
              static_cast<Real>(offset[1]) * (at(x, y + 1) - at(x, y - 1))) /
             2;
    };
    const double phase = start + x * turns[0] + y * turns[1];
    const Complex<Real> value = Complex<Real>{in(x, y, 0) - slope(1), in(x, y, 1) + slope(0)} *
                                transmitted_in_lanes<Real>(0, static_cast<Real>(phase - std::rint(phase)));
    out(x, y, 0) = value.re;
    out(x, y, 1) = value.im;
  }
};

/// The real part of Σ factor · harmonic, which a truncated series may leave just below zero.
template <class Real>
struct SumHarmonics {
  Pixels<Real> out;
  Pixels<const Real> harmonics;
  /// A row for each harmonic, with the two parts of its factor.
  Pixels<const Real> factors;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    Real sum = 0;
    for (int i = 0; i < factors.extent.height; ++i)
      sum += factors(0, i) * harmonics(x, y, 2 * i) - factors(1, i) * harmonics(x, y, 2 * i + 1);
    out(x, y) = sum < 0 ? 0 : sum;
  }
};

using OrderKernels = InBothPrecisions<WeighGradients, SumOverSpectrum, Deflect, Modulate, SumHarmonics>;
OrderKernels family_of(OrderKernels);

}  // namespace phaseline::kernels
