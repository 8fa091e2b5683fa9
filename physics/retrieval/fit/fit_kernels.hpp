// Kernels that fit maps of an object to its holograms.
#pragma once

#include <algorithm>

#include "core/kernels/dot.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// The Legendre polynomials up to the second degree over a region, which are orthogonal there.
template <class Real>
struct Quadratics {
  static constexpr int count = 6;
  /// The mean of each one's square.
  static constexpr std::array<double, count> power{1, 1. / 3, 1. / 3, 1. / 9, 1. / 5, 1. / 5};

  PHASELINE_HD static std::array<Real, count> at(int x, int y, Extent extent) {
    const Real u = static_cast<Real>(2 * x + 1) / static_cast<Real>(extent.width) - 1;
    const Real v = static_cast<Real>(2 * y + 1) / static_cast<Real>(extent.height) - 1;
    return {1, u, v, u * v, (3 * u * u - 1) / 2, (3 * v * v - 1) / 2};
  }
};

/// The logarithm of the beam over its flat, as factors on the Quadratics.
using FlatError = std::array<double, Quadratics<double>::count>;

/// A hologram, transposed and divided by its illumination, with zeros outside `fitted`, a region of the
/// result.
template <class Real>
struct TakeHologram {
  Pixels<Real> out;
  Pixels<const Real> in;
  Region fitted;
  FlatError illumination;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Offset at{x - fitted.origin.x, y - fitted.origin.y};
    const auto terms = Quadratics<Real>::at(at.x, at.y, fitted.extent);
    Real level = 0;
    unrolled<Quadratics<Real>::count>([&](int k) { level += static_cast<Real>(illumination[k]) * terms[k]; });
    out(x, y) = fitted.extent.contains(at.x, at.y) ? in(y, x) * std::exp(-level) : 0;
  }
};

/// Turns the modelled image into its residual, and sums the square of that.
template <class Real>
struct Misfit {
  enum Term { squares, terms };
  Pixels<Real> model;
  Pixels<const Real> measured;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real residual = model(x, y) - measured(x, y);
    model(x, y) = residual;
    sums[squares] += residual * residual;
  }

  void row(int y, Sums& sums) const {
    Real* residuals = &model(0, y);
    const Real* values = &measured(0, y);
    for (int x = 0; x < model.extent.width; ++x) residuals[x] -= values[x];
    sums[squares] += dot(residuals, residuals, model.extent.width);
  }
};

template <class Real>
struct Squares {
  enum Term { squares, terms };
  Pixels<const Real> image;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const { sums[squares] += image(x, y) * image(x, y); }
};

/// The products of a residual with the Quadratics. Runs over the region's extent.
template <class Real>
struct ResidualMoments {
  static constexpr int terms = Quadratics<Real>::count;
  Pixels<const Real> residual;
  Region fitted;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real own = residual(x + fitted.origin.x, y + fitted.origin.y);
    const auto quadratics = Quadratics<Real>::at(x, y, fitted.extent);
    unrolled<terms>([&](int k) { sums[k] += own * quadratics[k]; });
  }
};

/// The normal equations for the shift of a modelled image that explains most of its residual. Runs over the
/// extent of a region less two.
template <class Real>
struct ShiftEquations {
  enum Term { xx, xy, yy, x_residual, y_residual, terms };
  Pixels<const Real> residual;
  Pixels<const Real> measured;
  Offset origin;

  PHASELINE_HD void operator()(int column, int row, Sums& sums) const {
    const int x = origin.x + column + 1;
    const int y = origin.y + row + 1;
    const auto model = [&](int dx, int dy) { return residual(x + dx, y + dy) + measured(x + dx, y + dy); };
    const Real along_x = (model(1, 0) - model(-1, 0)) / 2;
    const Real along_y = (model(0, 1) - model(0, -1)) / 2;
    sums[xx] += along_x * along_x;
    sums[xy] += along_x * along_y;
    sums[yy] += along_y * along_y;
    sums[x_residual] += along_x * residual(x, y);
    sums[y_residual] += along_y * residual(x, y);
  }
};

/// The weights of the penalties on a map p.
template <class Real>
struct Penalties {
  Real anchor = 0;     ///< on ½ (p - start)²
  Real variation = 0;  ///< on √(|∇p|² + softness²)
  Real softness = 1;
  Real negativity = 0;   ///< on ½ min(p, 0)²
  Real confinement = 0;  ///< on ½ p², outside the support
  /// On ½ p²/(1 + (max(p, 0)/faintness)²), which draws to zero only what is near it (Geman and McClure).
  Real sparsity = 0;
  Real faintness = 1;
};

/// Sums the penalties on a map, less Σ bias · p, and writes or adds their gradient.
template <class Real>
struct Penalise {
  enum Term { penalty, terms };
  Pixels<const Real> map;
  Penalties<Real> weights;
  /// Each of these three may be empty. The support is zero outside.
  Pixels<const Real> start;
  Pixels<const Real> support;
  Pixels<const Real> bias;
  Pixels<Real> gradient;
  bool add;

  struct Slope {
    Real x;
    Real y;
    Real length;
  };

  /// With x and y over its length.
  [[nodiscard]] PHASELINE_HD Slope slope(Real along_x, Real along_y) const {
    const Real square = along_x * along_x + along_y * along_y + weights.softness * weights.softness;
#ifdef __CUDA_ARCH__
    const Real inverse = rsqrt(square);
#else
    const Real inverse = 1 / std::sqrt(square);
#endif
    return {along_x * inverse, along_y * inverse, square * inverse};
  }

  /// How far a sample's neighbours lie from it in memory. At a border, it stands in for one itself.
  struct Neighbours {
    int left;
    int right;
    int up;
    int down;
  };

  /// What the images hold for one sample, or what stands for an empty one.
  struct Expected {
    Real start;
    Real support;
    Real bias;
  };

  struct Cost {
    Real value;
    Real slope;
  };

  [[nodiscard]] PHASELINE_HD Neighbours neighbours(int x, int y) const {
    const auto [width, height] = map.extent;
    return {x > 0 ? -1 : 0, x + 1 < width ? 1 : 0, y > 0 ? -width : 0, y + 1 < height ? width : 0};
  }

  [[nodiscard]] PHASELINE_HD Cost cost(const Real* centre, Neighbours to, Expected expected) const {
    const Real p = *centre;
    const Slope own = slope(centre[to.right] - p, centre[to.down] - p);
    const Slope before = slope(p - centre[to.left], centre[to.left + to.down] - centre[to.left]);
    const Slope above = slope(centre[to.up + to.right] - centre[to.up], p - centre[to.up]);
    const Real departure = p - expected.start;
    const Real stiffness =
        (p < 0 ? weights.negativity : 0) + (expected.support == 0 ? weights.confinement : 0);
    const Real scale = weights.faintness * weights.faintness;
    const Real nearness = scale / (scale + (p > 0 ? p * p : 0));
    return {
        weights.variation * (own.length - weights.softness) - expected.bias * p +
            (weights.anchor * departure * departure + (stiffness + weights.sparsity * nearness) * p * p) / 2,
        weights.variation * (before.x + above.y - own.x - own.y) - expected.bias +
            weights.anchor * departure + (stiffness + weights.sparsity * nearness * nearness) * p};
  }

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const auto value = [&](Pixels<const Real> image, Real otherwise) {
      return image.data != nullptr ? image(x, y) : otherwise;
    };
    const Real before = add ? gradient(x, y) : 0;
    const Cost own = cost(&map(x, y), neighbours(x, y), {value(start, 0), value(support, 1), value(bias, 0)});
    sums[penalty] += own.value;
    gradient(x, y) = before + own.slope;
  }

  /// The samples between the borders go in runs with no branch, which the CPU can vectorise.
  void row(int y, Sums& sums) const {
    constexpr int run = 64;
    const int last = map.extent.width - 1;
    const Neighbours inner{-1, 1, neighbours(0, y).up, neighbours(0, y).down};
    std::array<Real, run> totals{};
    for (int first = 1; first < last; first += run) {
      const int count = std::min(run, last - first);
      const auto values = [&](const Real* image, Real otherwise) {
        std::array<Real, run> part;
        part.fill(otherwise);
        if (image != nullptr) std::copy_n(image + map.extent.index(first, y), count, part.begin());
        return part;
      };
      const auto starts = values(start.data, 0);
      const auto supports = values(support.data, 1);
      const auto biases = values(bias.data, 0);
      auto slopes = values(add ? gradient.data : nullptr, 0);
      const Real* centres = &map(first, y);
      for (int i = 0; i < count; ++i) {
        const Cost own = cost(centres + i, inner, {starts[i], supports[i], biases[i]});
        totals[i] += own.value;
        slopes[i] += own.slope;
      }
      std::copy_n(slopes.begin(), count, &gradient(first, y));
    }
    for (const Real total : totals) sums[penalty] += total;
    (*this)(0, y, sums);
    if (last > 0) (*this)(last, y, sums);
  }
};

/// A rough Hessian of a map, for each squared frequency f² in cycles per sample:
///
///   strength · (floor + min(chirp · f², ceiling))² · exp(-blur · f²) + damping + smoothing · f²
///
/// The bracket is the envelope of the contrast transfer, without the zeros, which a strong object moves.
struct Envelope {
  struct Axes {
    double x = 0;
    double y = 0;
  };

  double strength = 1;
  double floor = 0;
  Axes chirp = {};
  double ceiling = 1;
  Axes blur = {};
  double damping = 0;
  double smoothing = 0;
};

/// Its inverse, as a GainTable for a grid.
template <class Real>
struct InvertEnvelope {
  Pixels<Real> gains;
  Extent grid;
  Envelope envelope;

  PHASELINE_HD void operator()(int ky, int kx, int /*frame*/) const {
    const double fx = static_cast<double>(kx) / grid.width;
    const double fy = static_cast<double>(ky) / grid.height;
    const auto along = [&](Envelope::Axes axes) { return axes.x * fx * fx + axes.y * fy * fy; };
    const double transfer = envelope.floor + clamp(along(envelope.chirp), 0.0, envelope.ceiling);
    const double blurred = transfer * transfer * std::exp(-static_cast<Real>(along(envelope.blur)));
    gains(ky, kx) = 1 / static_cast<Real>(envelope.strength * blurred + envelope.damping +
                                          envelope.smoothing * (fx * fx + fy * fy));
  }
};

/// Counts the pixels that differ from the next along x or y by over `limit`. Runs over the extent less one.
template <class Real>
struct Jumps {
  enum Term { count, terms };
  Pixels<const Real> image;
  Real limit;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real own = image(x, y);
    sums[count] += std::abs(image(x + 1, y) - own) > limit || std::abs(image(x, y + 1) - own) > limit ? 1 : 0;
  }
};

/// The difference of two images, and its square. Runs over the extent of a region.
template <class Real>
struct Difference {
  enum Term { total, squares, terms };
  Pixels<const Real> a;
  Pixels<const Real> b;
  Offset origin;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real difference = a(x + origin.x, y + origin.y) - b(x + origin.x, y + origin.y);
    sums[total] += difference;
    sums[squares] += difference * difference;
  }
};

/// In each tile, the variance of photon noise as it would be in the empty beam. It comes from the mixed
/// second difference, which keeps 36 times the variance of white noise, and nothing of a slope.
template <class Real>
struct TileNoise {
  static constexpr int side = 16;
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 8;
  Pixels<Real> variances;
  Pixels<const Real> frame;

  PHASELINE_HD void operator()(int column, int row, int index) const {
    const int width = frame.extent.width - 2 < side ? frame.extent.width - 2 : side;
    const int height = frame.extent.height - 2 < side ? frame.extent.height - 2 : side;
    const int left = column * (frame.extent.width - 2) / variances.extent.width;
    const int top = row * (frame.extent.height - 2) / variances.extent.height;
    Real squares = 0;
    Real beam = 0;
    for (int y = top; y < top + height; ++y) {
      for (int x = left; x < left + width; ++x) {
        const auto along_x = [&](int dy) {
          const Real* pixel = &frame(x, y + dy, index);
          return pixel[0] - 2 * pixel[1] + pixel[2];
        };
        const Real difference = along_x(0) - 2 * along_x(1) + along_x(2);
        squares += difference * difference / 36;
        beam += frame(x + 1, y + 1, index);
      }
    }
    variances(column, row, index) = beam > 0 ? squares / beam : 0;
  }
};

using FitKernels = InBothPrecisions<TakeHologram, Misfit, Squares, ResidualMoments, ShiftEquations, Penalise,
                                    InvertEnvelope, Jumps, Difference, TileNoise>;
FitKernels family_of(FitKernels);

}  // namespace phaseline::kernels
