// Kernels that compare an image with the truth.
#pragma once

#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

/// Sums of d = image - truth: everywhere, where the truth is at most `low`, and where it is at least `high`.
template <class Real>
struct Differences {
  enum Term { all, all_squared, low_count, low_sum, low_squared, high_count, high_sum, terms };
  Pixels<const Real> image;
  Pixels<const Real> truth;
  Real low;
  Real high;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real expected = truth(x, y);
    const double d = image(x, y) - expected;
    const double is_low = expected <= low ? 1 : 0;
    const double is_high = expected >= high ? 1 : 0;
    sums[all] += d;
    sums[all_squared] += d * d;
    sums[low_count] += is_low;
    sums[low_sum] += is_low * d;
    sums[low_squared] += is_low * d * d;
    sums[high_count] += is_high;
    sums[high_sum] += is_high * d;
  }
};

inline constexpr int similarity_window = 7;

/// Four frames with the sums of a, b, a² + b² and ab down each column of a window.
template <class Real>
struct ColumnMoments {
  Pixels<double> out;
  Pixels<const Real> a;
  Pixels<const Real> b;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    std::array<double, 4> sums{};
    unrolled<similarity_window>([&](int k) {
      const double p = a(x, y + k);
      const double q = b(x, y + k);
      sums = {sums[0] + p, sums[1] + q, sums[2] + p * p + q * q, sums[3] + p * q};
    });
    unrolled<4>([&](int moment) { out(x, y, moment) = sums[moment]; });
  }
};

/// The structural similarity of each whole window, from ColumnMoments, with sample variances.
template <class Real>
struct Similarity {
  enum Term { total, terms };
  Pixels<const double> moments;
  Real range;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    constexpr double n = similarity_window * similarity_window;
    std::array<double, 4> mean{};
    unrolled<4>([&](int moment) {
      unrolled<similarity_window>([&](int k) { mean[moment] += moments(x + k, y, moment); });
      mean[moment] *= 1 / n;
    });
    const double product = mean[0] * mean[1];
    const double squares = mean[0] * mean[0] + mean[1] * mean[1];
    const double c1 = 1e-4 * range * range;
    const double c2 = 9e-4 * range * range;
    constexpr double unbiased = n / (n - 1);
    sums[total] += (2 * product + c1) * (2 * unbiased * (mean[3] - product) + c2) /
                   ((squares + c1) * (unbiased * (mean[2] - squares) + c2));
  }
};

/// A point on an edge, and the unit vector up its slope.
struct EdgePoint {
  float x;
  float y;
  float normal_x;
  float normal_y;
};

/// Row y of `out` is the sum, over every out.extent.height'th point from y on, of the image along its normal.
template <class Real>
struct CrossEdges {
  Pixels<double> out;
  Pixels<const Real> image;
  const EdgePoint* points;
  int count;
  double step;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const double along = (x - (out.extent.width - 1) / 2.0) * step;
    double sum = 0;
    for (int i = y; i < count; i += out.extent.height) {
      const EdgePoint point = points[i];
      sum += bilinear(image.data, image.extent, point.x + along * point.normal_x,
                      point.y + along * point.normal_y);
    }
    out(x, y) = sum;
  }
};

using MetricKernels = InBothPrecisions<Differences, ColumnMoments, Similarity, CrossEdges>;
MetricKernels family_of(MetricKernels);

}  // namespace phaseline::kernels
