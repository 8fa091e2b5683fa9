// Filter kernels that visit each pixel of a window.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

/// out(x, y) = Σ weights(i, j) · in(x + i, y + j), on an input that has been padded to fit.
template <class Real>
struct Correlate2d {
  Pixels<Real> out;
  Pixels<const Real> in;
  Pixels<const Real> weights;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real sum = 0;
    for (int j = 0; j < weights.extent.height; ++j) {
      for (int i = 0; i < weights.extent.width; ++i) {
        const Real weight = weights(i, j);
        if (weight != 0) sum += weight * in(x + i, y + j, frame);
      }
    }
    out(x, y, frame) = sum;
  }

  void row(int y, int frame) const {
    Real* sums = &out(0, y, frame);
    std::fill_n(sums, out.extent.width, Real{0});
    for (int j = 0; j < weights.extent.height; ++j) {
      for (int i = 0; i < weights.extent.width; ++i) {
        const Real weight = weights(i, j);
        const Real* from = &in(i, y + j, frame);
        for (int x = 0; weight != 0 && x < out.extent.width; ++x) sums[x] += weight * from[x];
      }
    }
  }
};

/// The median of each window of a padded input. It is found bit by bit, by counting the values below a trial,
/// which needs no sorting, no memory and no branch.
template <class Real>
struct Median {
  using Key = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  using Bits = std::make_unsigned_t<Key>;
  Pixels<Real> out;
  Pixels<const Real> in;
  Extent window;

  /// Between a number's bits and an integer that sorts as it does, either way.
  PHASELINE_HD static Key reordered(Key bits) {
    return bits < 0 ? bits ^ static_cast<Key>(~Bits{0} >> 1U) : bits;
  }

  template <int Lanes>
  PHASELINE_HD void select(int x, int y, int frame) const {
    constexpr Bits sign = ~(~Bits{0} >> 1U);
    const auto middle = static_cast<Key>(window.area() / 2);
    std::array<Bits, Lanes> found{};
    for (Bits bit = sign; bit != 0; bit >>= 1U) {
      std::array<Key, Lanes> below{};
      for (int j = 0; j < window.height; ++j) {
        for (int i = 0; i < window.width; ++i) {
          const Real* pixels = &in(x + i, y + j, frame);
          for (int lane = 0; lane < Lanes; ++lane) {
            Key bits = 0;
            memcpy(&bits, pixels + lane, sizeof bits);
            below[lane] += reordered(bits) < static_cast<Key>((found[lane] | bit) ^ sign) ? 1 : 0;
          }
        }
      }
      for (int lane = 0; lane < Lanes; ++lane) found[lane] |= below[lane] <= middle ? bit : 0;
    }
    for (int lane = 0; lane < Lanes; ++lane) {
      const Key bits = reordered(static_cast<Key>(found[lane] ^ sign));
      memcpy(&out(x + lane, y, frame), &bits, sizeof bits);
    }
  }

  PHASELINE_HD void operator()(int x, int y, int frame) const { select<1>(x, y, frame); }

  static constexpr int lanes = 32;
  static constexpr int small_window = 25;

  /// For a small window it is quicker to keep the lower half sorted, and pass each value through that.
  void insert(int x, int y, int frame) const {
    const auto middle = static_cast<int>(window.area() / 2);
    std::array<std::array<Key, lanes>, small_window / 2 + 1> least;
    for (int k = 0; k <= middle; ++k) least[k].fill(std::numeric_limits<Key>::max());
    std::array<Key, lanes> keys;
    for (int i = 0; i < window.area(); ++i) {
      memcpy(keys.data(), &in(x + i % window.width, y + i / window.width, frame), sizeof keys);
      for (Key& key : keys) key = reordered(key);
      for (int k = 0; k <= std::min(i, middle); ++k) {
        for (int lane = 0; lane < lanes; ++lane) {
          const Key kept = least[k][lane];
          const Key key = keys[lane];
          least[k][lane] = key < kept ? key : kept;
          keys[lane] = key < kept ? kept : key;
        }
      }
    }
    for (int lane = 0; lane < lanes; ++lane) keys[lane] = reordered(least[middle][lane]);
    memcpy(&out(x, y, frame), keys.data(), sizeof keys);
  }

  void row(int y, int frame) const {
    const int width = out.extent.width;
    for (int x = 0; width < lanes && x < width; ++x) select<1>(x, y, frame);
    for (int x = 0; width >= lanes && x < width; x += lanes) {
      const int left = std::min(x, width - lanes);
      window.area() <= small_window ? insert(left, y, frame) : select<lanes>(left, y, frame);
    }
  }
};

/// NaN wins, so that it is not hidden.
template <class Real>
struct MaxPool {
  Pixels<Real> out;
  Pixels<const Real> in;
  Extent window;
  Extent stride;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const Real* corner = &in(x * stride.width, y * stride.height, frame);
    Real greatest = *corner;
    bool unordered = false;
    for (int j = 0; j < window.height; ++j) {
      for (int i = 0; i < window.width; ++i) {
        const Real value = corner[in.extent.index(i, j)];
        greatest = value > greatest ? value : greatest;
        unordered |= std::isnan(value);
      }
    }
    out(x, y, frame) = unordered ? std::numeric_limits<Real>::quiet_NaN() : greatest;
  }
};

/// Each pixel is the weighted mean around it: over a Gaussian whose σ, or a disk whose radius, is in
/// `widths`. The input has been padded by `margin`, which covers the widest.
template <class Real>
struct VariableBlur {
  Pixels<Real> out;
  Pixels<const Real> in;
  int margin;
  Pixels<const Real> widths;
  bool disk;

  [[nodiscard]] PHASELINE_HD Real over_disk(const Real* centre, double radius) const {
    double sum = 0;
    int count = 0;
    for (int j = -static_cast<int>(radius); j <= radius; ++j) {
      const auto reach = static_cast<int>(std::sqrt(radius * radius - j * j));
      for (int i = -reach; i <= reach; ++i) sum += centre[in.extent.index(i, j)];
      count += 2 * reach + 1;
    }
    return static_cast<Real>(sum / count);
  }

  [[nodiscard]] PHASELINE_HD Real over_gaussian(const Real* centre, double sigma) const {
    const auto reach = static_cast<int>(std::lround(4 * sigma));
    if (reach == 0) return *centre;
    const double first = std::exp(-0.5 / (sigma * sigma));
    // From one weight to the next the ratio itself changes by a constant factor.
    const auto weighted = [&](const auto& value_at) {
      double sum = value_at(0);
      double weight = 1;
      double ratio = first;
      for (int k = 1; k <= reach; ++k) {
        weight *= ratio;
        ratio *= first * first;
        sum += weight * (value_at(-k) + value_at(k));
      }
      return sum;
    };
    const double total = weighted([](int /*k*/) { return 1.0; });
    const double sum = weighted([&](int j) {
      return weighted([&](int i) { return static_cast<double>(centre[in.extent.index(i, j)]); });
    });
    return static_cast<Real>(sum / (total * total));
  }

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    const Real* centre = &in(x + margin, y + margin, frame);
    const double width = widths(x, y);
    out(x, y, frame) = disk ? over_disk(centre, width) : over_gaussian(centre, width);
  }
};

using WindowKernels = InBothPrecisions<Correlate2d, Median, MaxPool, VariableBlur>;
WindowKernels family_of(WindowKernels);

}  // namespace phaseline::kernels
