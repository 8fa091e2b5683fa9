// Pixel kernels that fit sample(r) = T [mean + V (reference(r - shift) - mean)] within a window.
#pragma once

#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// One pixel of several positions of the membrane, which share their shift and so are read together.
template <class Real>
struct alignas(16) Positions {
  static constexpr int count = 4;
  std::array<Real, count> values;
};

/// The unknowns are T, TV, and TV times the shift along x and y.
template <class Real>
using SpeckleEquations = NormalEquations<Real, 4>;

/// The frames of a fit.
struct Tracked {
  static constexpr int shift_x = 0;
  static constexpr int shift_y = 1;
  static constexpr int transmission = 2;
  static constexpr int visibility = 3;
  static constexpr int count = 4;
};

/// The squares of a frame's slope, and of its differences over a distance at which speckle is unrelated.
template <class Real>
struct SumDifferences {
  static constexpr int terms = 2;
  static constexpr int far = 24;
  Pixels<const Real> frame;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const auto rise = [&](int dx, int dy) { return nearest_pixel(frame, x + dx, y + dy) - frame(x, y); };
    const Real along_x = (rise(1, 0) - rise(-1, 0)) / 2;
    const Real along_y = (rise(0, 1) - rise(0, -1)) / 2;
    sums[0] += along_x * along_x + along_y * along_y;
    sums[1] += rise(far, 0) * rise(far, 0) + rise(0, far) * rise(0, far);
  }
};

template <class Real>
struct Interleave {
  Pixels<Positions<Real>> out;
  Pixels<const Real> frames;
  int positions;

  PHASELINE_HD void operator()(int x, int y, int group) const {
    for (int i = 0; i < Positions<Real>::count; ++i) {
      const int frame = group * Positions<Real>::count + i;
      out(x, y, group).values[i] = frame < positions ? frames(x, y, frame) : 0;
    }
  }
};

/// The coefficients that a quintic B-spline takes at a place, with their weights for its value and its slope.
/// A cubic one's slope is 5% short at a period of four pixels, and would make small shifts too large by as
/// much.
template <class Real>
struct SplineTaps {
  static constexpr int count = 6;

  PHASELINE_HD SplineTaps(int pixel, Real shift, int size) {
    // The pixel's number stays out of the fraction, which would lose digits to it.
    const Real offset = clamp(-shift, static_cast<Real>(-pixel), static_cast<Real>(size - 1 - pixel));
    const Real whole = std::floor(offset);
    is_inside = offset == -shift;
    weigh(offset - whole, 3, 1);
    weigh(1 - (offset - whole), 2, -1);
    unrolled<count>([&](int i) {
      const int at = pixel + static_cast<int>(whole) - 2 + i;
      index[i] = clamp(at < 0 ? -1 - at : (at < size ? at : 2 * size - 1 - at), 0, size - 1);
    });
  }

  /// The three on one side, of which the nearest is 1 - t away.
  PHASELINE_HD void weigh(Real t, int nearest, int side) {
    constexpr Real scale = Real{1} / 120;
    const Real rate = scale * static_cast<Real>(side);
    value[nearest] = scale * (26 + t * (50 + t * (20 + t * (-20 + t * (-20 + t * 10)))));
    slope[nearest] = rate * (50 + t * (40 + t * (-60 + t * (-80 + t * 50))));
    value[nearest + side] = scale * (1 + t * (5 + t * (10 + t * (10 + t * (5 - t * 5)))));
    slope[nearest + side] = rate * (5 + t * (20 + t * (30 + t * (20 - t * 25))));
    value[nearest + 2 * side] = scale * t * t * t * t * t;
    slope[nearest + 2 * side] = rate * 5 * t * t * t * t;
  }

  std::array<int, count> index{};
  std::array<Real, count> value{};
  std::array<Real, count> slope{};
  bool is_inside;
};

/// Each pixel's part of the normal equations, linearised about its own shift and weighted for the photons'
/// noise.
template <class Real>
struct LineariseSpeckle {
  static constexpr int blocks_per_processor = 4;
  static constexpr int rows_per_thread = 2;
  static constexpr int lanes = Positions<Real>::count;
  using Lanes = std::array<Real, lanes>;

  Pixels<Real> equations;
  Pixels<const Real> sample;
  Pixels<const Positions<Real>> spline;
  Pixels<const Real> mean;
  /// Empty for none.
  Pixels<const Real> tracked;
  int positions;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real shift_x = tracked.data != nullptr ? tracked(x, y, Tracked::shift_x) : 0;
    const Real shift_y = tracked.data != nullptr ? tracked(x, y, Tracked::shift_y) : 0;
    const SplineTaps<Real> across(x, shift_x, sample.extent.width);
    const SplineTaps<Real> down(y, shift_y, sample.extent.height);
    const Real level = mean(x, y);
    const Real trust = across.is_inside && down.is_inside ? 1 : static_cast<Real>(0.01);
    SpeckleEquations<Real> sums;
    for (int first = 0; first < positions; first += lanes) {
      Lanes value{};
      Lanes slope_x{};
      Lanes slope_y{};
      unrolled<SplineTaps<Real>::count>([&](int row) {
        Lanes along{};
        Lanes slope{};
        const Positions<Real>* line = &spline(0, down.index[row], first / lanes);
        unrolled<SplineTaps<Real>::count>([&](int column) {
          const Positions<Real> coefficient = line[across.index[column]];
          for (int i = 0; i < lanes; ++i) {
            along[i] += across.value[column] * coefficient.values[i];
            slope[i] += across.slope[column] * coefficient.values[i];
          }
        });
        for (int i = 0; i < lanes; ++i) {
          value[i] += down.value[row] * along[i];
          slope_x[i] += down.value[row] * slope[i];
          slope_y[i] += down.slope[row] * along[i];
        }
      });
      unrolled<lanes>([&](int i) {
        if (first + i >= positions) return;
        const Real unshifted = value[i] + slope_x[i] * shift_x + slope_y[i] * shift_y;
        sums.add({level, unshifted - level, -slope_x[i], -slope_y[i]}, sample(x, y, first + i),
                 trust / (std::max(value[i], level / 10) + static_cast<Real>(1e-9)));
      });
    }
    // The fringes of an edge change the brightness from pixel to pixel, alike at all positions. They would
    // pass for a shift, so what the positions have in common counts for a thousandth, which still fixes T.
    if (positions > 2) sums.loosen_first(static_cast<Real>(0.999));
    unrolled<SpeckleEquations<Real>::entries>([&](int i) { equations(x, y, i) = sums.sums[i]; });
  }
};

template <class Real>
struct SolveSpeckle {
  Pixels<Real> tracked;
  Pixels<const Real> equations;
  /// If true, the equations were made with no shift.
  bool is_first;
  /// A fit with pixels twice as large, which takes over where the first step fails; or empty.
  Pixels<const Real> coarse;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    SpeckleEquations<Real> sums;
    unrolled<SpeckleEquations<Real>::entries>([&](int i) { sums.sums[i] = equations(x, y, i); });
    const std::array<Real, 4> fit = sums.solve();
    const Real visibility = ratio_or_zero(fit[1], fit[0]);
    // Where the pattern has all but gone, its shift is drawn towards zero.
    const Real contrast = std::max(fit[1], fit[0] / 10);
    const std::array<Real, 2> wanted{ratio_or_zero(fit[2], contrast), ratio_or_zero(fit[3], contrast)};
    const bool is_near =
        visibility > static_cast<Real>(0.8) && std::abs(wanted[0]) < 1 && std::abs(wanted[1]) < 1;
    for (int axis = 0; axis < 2; ++axis) {
      const Real before = is_first ? 0 : tracked(x, y, axis);
      tracked(x, y, axis) =
          coarse.data != nullptr && !is_near
              ? 2 * bilinear(&coarse(0, 0, axis), coarse.extent, x / 2.0 - 0.25, y / 2.0 - 0.25)
              : before + clamp<Real>(wanted[axis] - before, -1, 1);
    }
    tracked(x, y, Tracked::transmission) = fit[0];
    tracked(x, y, Tracked::visibility) = visibility;
  }
};

/// From the detector back to the sample: the ray through r lands at r + reach · shift(landing).
template <class Real>
struct CarryToSample {
  Pixels<Real> signals;
  Pixels<const Real> tracked;
  Real reach;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    Real shift_x = tracked(x, y, Tracked::shift_x);
    Real shift_y = tracked(x, y, Tracked::shift_y);
    double column = x;
    double row = y;
    const auto landed = [&](int frame) {
      return bilinear(&tracked(0, 0, frame), tracked.extent, column, row);
    };
    for (int round = 0; round < 3; ++round) {
      column = x + static_cast<double>(reach * shift_x);
      row = y + static_cast<double>(reach * shift_y);
      shift_x = landed(Tracked::shift_x);
      shift_y = landed(Tracked::shift_y);
    }
    signals(x, y, Signal::first) = shift_x;
    signals(x, y, Signal::second) = shift_y;
    signals(x, y, Signal::transmission) = landed(Tracked::transmission);
    signals(x, y, Signal::visibility) = landed(Tracked::visibility);
    signals(x, y, Signal::intensity) = tracked(x, y, Tracked::transmission);
  }
};

/// Rays that spread dim the image by the Jacobian of where they land, which is no absorption.
template <class Real>
struct UndoFocusing {
  Pixels<Real> signals;
  Real reach;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto slope = [&](int frame, int dx, int dy) {
      const auto at = [&](int sign) {
        return signals(clamp(x + sign * dx, 0, signals.extent.width - 1),
                       clamp(y + sign * dy, 0, signals.extent.height - 1), frame);
      };
      return reach * (at(1) - at(-1)) / 2;
    };
    const Real jacobian = (1 + slope(Signal::first, 1, 0)) * (1 + slope(Signal::second, 0, 1)) -
                          slope(Signal::first, 0, 1) * slope(Signal::second, 1, 0);
    signals(x, y, Signal::transmission) *= clamp<Real>(jacobian, 0.25, 4);
  }
};

using SpeckleKernels =
    InBothPrecisions<SumDifferences, Interleave, LineariseSpeckle, SolveSpeckle, CarryToSample, UndoFocusing>;
SpeckleKernels family_of(SpeckleKernels);

}  // namespace phaseline::kernels
