// Counter-based random numbers: a pixel's noise depends only on the seed, the frame and the pixel.
#pragma once

#include <array>
#include <utility>

#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

using PhiloxBlock = std::array<std::uint32_t, 4>;

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
PHASELINE_HD PhiloxBlock philox(PhiloxBlock counter, std::uint64_t key) {
  auto key0 = static_cast<std::uint32_t>(key);
  auto key1 = static_cast<std::uint32_t>(key >> 32U);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xd2511f53U} * counter[0];
    const std::uint64_t b = std::uint64_t{0xcd9e8d57U} * counter[2];
    counter = {static_cast<std::uint32_t>(b >> 32U) ^ counter[1] ^ key0, static_cast<std::uint32_t>(b),
               static_cast<std::uint32_t>(a >> 32U) ^ counter[3] ^ key1, static_cast<std::uint32_t>(a)};
    key0 += 0x9e3779b9U;
    key1 += 0xbb67ae85U;
  }
  return counter;
}

/// The random numbers of one pixel of one frame. `stream`, below 256, tells apart series that share both.
class PixelRandom {
 public:
  PHASELINE_HD PixelRandom(std::uint64_t seed, std::uint32_t stream, std::uint32_t frame, int x, int y)
      : seed_(seed),
        counter_{stream << 24U, static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), frame},
        first_(philox(counter_, seed)) {}

  /// Two independent numbers in the open interval (0, 1).
  PHASELINE_HD std::array<double, 2> uniform_pair() {
    const PhiloxBlock bits = is_new_ ? first_ : philox(counter_, seed_);
    is_new_ = false;
    ++counter_[0];
    const auto uniform = [](std::uint64_t high, std::uint64_t low) {
      return (static_cast<double>(high << 20U | low >> 12U) + 0.5) * 0x1p-52;
    };
    return {uniform(bits[0], bits[1]), uniform(bits[2], bits[3])};
  }

  /// Of mean 0 and variance 1, by Box and Muller's method.
  PHASELINE_HD double normal() {
    const std::array<double, 2> draw = uniform_pair();
    return std::sqrt(-2 * std::log(draw[0])) * std::cos(2 * pi * draw[1]);
  }

  PHASELINE_HD double poisson(double mean) {
    if (!(mean > 0)) return 0;
    if (mean > 1e12)
      return std::rint(mean + std::sqrt(mean) * normal());  // Rejection would run out of digits.
    return mean < 10 ? poisson_by_inversion(mean) : poisson_by_rejection(mean);
  }

 private:
  PHASELINE_HD double poisson_by_inversion(double mean) {
    double rest = uniform_pair()[0];
    double probability = std::exp(-mean);
    int k = 0;
    while (rest > probability && k < 100) {
      rest -= probability;
      probability *= mean / ++k;
    }
    return k;
  }

  /// Hörmann's transformed rejection with squeeze (PTRS, 1993), which is exact for means from 10 up.
  PHASELINE_HD double poisson_by_rejection(double mean) {
    const double b = 0.931 + 2.53 * std::sqrt(mean);
    const double a = -0.059 + 0.02483 * b;
    while (true) {
      const std::array<double, 2> draw = uniform_pair();
      const double u = draw[0] - 0.5;
      const double v = draw[1];
      const double margin = 0.5 - std::abs(u);
      const double k = std::floor((2 * a / margin + b) * u + mean + 0.43);
      if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
      if (k < 0 || (margin < 0.013 && v > margin)) continue;
      const double hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
      if (is_below_probability(hat, k, mean)) return k;
    }
  }

  /// Whether `value` is at most the probability of k. Single precision settles all but the closest cases,
  /// with Stirling's formula in a form that does not cancel: ln P = d - k ln(1 + d/mean) - ln(2πk)/2 - 1/12k.
  PHASELINE_HD static bool is_below_probability(double value, double k, double mean) {
    const auto count = static_cast<float>(k);
    const auto d = static_cast<float>(k - mean);
    const auto rough = static_cast<float>(value);
    const float room = d - count * std::log1p(d / static_cast<float>(mean)) - 1 / (12 * count) -
                       std::log(static_cast<float>(2 * pi) * count * rough * rough) / 2;
    if (k >= 5 && rough > 1e-15F && std::abs(room) > 1e-3F + 1e-6F * std::abs(d)) return room > 0;
    return std::log(value) <= k * std::log(mean) - mean - log_factorial(k);
  }

  /// Stirling's series, since lgamma writes to a global on the host.
  PHASELINE_HD static double log_factorial(double k) {
    double n = k + 1;
    double shift = 1;
    while (n < 12) shift *= n++;
    const double square = 1 / (n * n);
    const double series = (1.0 / 12 - (1.0 / 360 - square / 1260) * square) / n;
    return (n - 0.5) * std::log(n) - n + 0.9189385332046728 + series - std::log(shift);
  }

  std::uint64_t seed_;
  PhiloxBlock counter_;
  PhiloxBlock first_;
  bool is_new_ = true;
};

/// Which of a run's independent series of random numbers to draw from.
enum class Stream : std::uint32_t { counts, absorption, pattern, drift, packing, wobble, stepping };

struct NoiseKey {
  std::uint64_t seed;
  std::uint32_t frame;

  [[nodiscard]] PHASELINE_HD PixelRandom at(Stream stream, int x, int y) const {
    return {seed, static_cast<std::uint32_t>(stream), frame, x, y};
  }

  /// Calls draw(x, random) along a row. Philox is one long chain, which a CPU overlaps with the draw before.
  template <class Draw>
  void along_row(Stream stream, int width, int y, const Draw& draw) const {
    PixelRandom next = at(stream, 0, y);
    for (int x = 0; x < width; ++x) draw(x, std::exchange(next, at(stream, x + 1, y)));
  }
};

}  // namespace phaseline::kernels
