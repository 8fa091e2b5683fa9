// Pixel kernels that fit each pixel's curve over the steps, and compare it with the reference's.
#pragma once

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// The mean of a cell in each part of a grid over the frame. Their places vary, so that they do not beat with
/// fringes.
template <class Real>
struct TakeCells {
  Pixels<Real> cells;
  Pixels<const Real> frames;
  Extent size;

  PHASELINE_HD void operator()(int column, int row, int frame) const {
    const auto place = [&](int index, int count, int length, int side) {
      const double turns = 0.7548776662 * column + 0.5698402910 * row;
      const double stride = static_cast<double>(length) / count;
      return static_cast<int>(index * stride + (turns - std::floor(turns)) * (stride - side));
    };
    const int left = place(column, cells.extent.width, frames.extent.width, size.width);
    const int top = place(row, cells.extent.height, frames.extent.height, size.height);
    Real sum = 0;
    for (int y = top; y < top + size.height; ++y) {
      for (int x = left; x < left + size.width; ++x) sum += frames(x, y, frame);
    }
    cells(column, row, frame) = sum / static_cast<Real>(size.area());
  }
};

/// The mean, the cosine and the sine of each pixel's curve, given the matrix [step][those three].
template <class Real>
struct FitSinusoid {
  Pixels<Real> fitted;
  Pixels<const Real> frames;
  const Real* inverse;
  int steps;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    std::array<Real, 3> sums{};
    for (int step = 0; step < steps; ++step) {
      const Real value = frames(x, y, step);
      unrolled<3>([&](int i) { sums[i] += inverse[3 * step + i] * value; });
    }
    unrolled<3>([&](int i) { fitted(x, y, i) = sums[i]; });
  }
};

/// Each has three frames for each curve.
template <class Real>
struct CompareSinusoids {
  Pixels<Real> signals;
  Pixels<const Real> sample;
  Pixels<const Real> reference;
  int curves;
  /// A reference with a lesser mean or visibility has no pattern, as behind slits or beside the gratings.
  Real least_mean;
  Real least_visibility;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real transmission = ratio_or_zero(sample(x, y, 0), reference(x, y, 0));
    signals(x, y, Signal::transmission) = signals(x, y, Signal::intensity) = transmission;
    signals(x, y, Signal::first) = signals(x, y, Signal::second) = signals(x, y, Signal::visibility) = 0;
    const Real mean = reference(x, y, 0);
    if (mean < least_mean || std::hypot(reference(x, y, 1), reference(x, y, 2)) < least_visibility * mean)
      return;
    Real visibility = 0;
    for (int i = 0; i < curves; ++i) {
      const Complex<Real> own{sample(x, y, 3 * i + 1), -sample(x, y, 3 * i + 2)};
      const Complex<Real> other{reference(x, y, 3 * i + 1), -reference(x, y, 3 * i + 2)};
      const Complex<Real> turn = own * conjugate(other);
      signals(x, y, Signal::first + i) = std::atan2(turn.im, turn.re);
      visibility += ratio_or_zero(std::sqrt(norm(own)), std::sqrt(norm(other)) * transmission);
    }
    signals(x, y, Signal::visibility) = visibility / static_cast<Real>(curves);
  }
};

/// An illumination curve is amplitude · Σ shape[m] exp(-blur · m²) cos m(position - centre) + floor.
struct Illuminated {
  static constexpr int amplitude = 0;
  static constexpr int centre = 1;
  static constexpr int blur = 2;
  static constexpr int floor = 3;
  /// The direction of the steps' centre of gravity, from which a fit starts.
  static constexpr int heading = 4;
  static constexpr int count = 5;
};

/// By Gauss and Newton's method, with the weights of the photons' noise.
template <class Real>
struct FitIllumination {
  static constexpr int blocks_per_processor = 4;
  static constexpr int rows_per_thread = 1;
  static constexpr int iterations = 7;

  Pixels<Real> fitted;
  Pixels<const Real> frames;
  /// Empty if this is the reference.
  Pixels<const Real> reference;
  /// exp(i position) of each step.
  const Complex<Real>* places;
  int steps;
  /// shape[0] is 1.
  const Real* shape;
  int harmonics;
  Real usual_blur;
  bool fits_floor;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    Real least = frames(x, y, 0);
    Real mean = 0;
    for (int step = 0; step < steps; ++step) {
      least = std::min(least, frames(x, y, step));
      mean += frames(x, y, step) / static_cast<Real>(steps);
    }
    Complex<Real> gravity{};
    for (int step = 0; step < steps; ++step)
      gravity = gravity + scaled(places[step], frames(x, y, step) - least / 2);
    const Real heading = std::atan2(gravity.im, gravity.re);
    std::array<Real, 4> curve{0, heading, usual_blur, 0};
    if (reference.data != nullptr) {
      curve[1] += reference(x, y, Illuminated::centre) - reference(x, y, Illuminated::heading);
      curve[2] = reference(x, y, Illuminated::blur);
    }
    // With no amplitude yet, the first round finds only that.
    for (int round = 0; round <= iterations && mean > 0; ++round) improve(x, y, mean, round == 0, curve);
    unrolled<4>([&](int i) { fitted(x, y, i) = curve[i]; });
    fitted(x, y, Illuminated::heading) = heading;
  }

  PHASELINE_HD void improve(int x, int y, Real mean, bool is_first, std::array<Real, 4>& curve) const {
    const Complex<Real> back{std::cos(curve[1]), -std::sin(curve[1])};
    const Real decay = std::exp(-curve[2]);
    NormalEquations<Real, 4> equations;
    for (int step = 0; step < steps; ++step) {
      const Complex<Real> turn = places[step] * back;
      Complex<Real> wave = turn;
      Real factor = decay;
      Real ratio = decay;
      std::array<Real, 4> slopes{1, 0, 0, fits_floor && !is_first ? Real{1} : Real{0}};
      for (int m = 1; m <= harmonics && factor > static_cast<Real>(1e-6); ++m) {
        const Real term = shape[m] * factor;
        const auto order = static_cast<Real>(m);
        slopes[0] += term * wave.re;
        slopes[1] += term * order * wave.im * curve[0];
        slopes[2] -= term * order * order * wave.re * curve[0];
        wave = wave * turn;
        ratio *= decay * decay;
        factor *= ratio;
      }
      const Real model = curve[0] * slopes[0] + curve[3];
      equations.add(slopes, frames(x, y, step) - model, 1 / std::max(model, mean / 4));
    }
    const std::array<Real, 4> change = equations.solve();
    // Sharper than this, the highest harmonics would grow without bound.
    const Real least_blur = -1 / static_cast<Real>(harmonics * harmonics);
    const Real most_change = (std::abs(curve[2]) + static_cast<Real>(0.2));
    curve = {std::max(curve[0] + change[0], curve[0] / 2), curve[1] + clamp<Real>(change[1], -0.5, 0.5),
             clamp<Real>(curve[2] + clamp(change[2], -most_change, most_change), least_blur, 6),
             curve[3] + change[3]};
  }
};

template <class Real>
struct CompareIllumination {
  Pixels<Real> signals;
  Pixels<const Real> sample;
  Pixels<const Real> reference;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto mean = [&](Pixels<const Real> curve) {
      return curve(x, y, Illuminated::amplitude) + curve(x, y, Illuminated::floor);
    };
    const auto swing = [&](Pixels<const Real> curve) {
      return curve(x, y, Illuminated::amplitude) * std::exp(-curve(x, y, Illuminated::blur));
    };
    const Real transmission = ratio_or_zero(mean(sample), mean(reference));
    signals(x, y, Signal::transmission) = signals(x, y, Signal::intensity) = transmission;
    signals(x, y, Signal::visibility) = ratio_or_zero(swing(sample), swing(reference) * transmission);
    signals(x, y, Signal::first) =
        wrapped(reference(x, y, Illuminated::centre) - sample(x, y, Illuminated::centre));
    signals(x, y, Signal::second) = 0;
  }
};

using CurveKernels =
    InBothPrecisions<TakeCells, FitSinusoid, CompareSinusoids, FitIllumination, CompareIllumination>;
CurveKernels family_of(CurveKernels);

}  // namespace phaseline::kernels
