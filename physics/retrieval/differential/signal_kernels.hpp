// Pixel kernels from a differential method's signals to its results.
#pragma once

#include "core/fourier/radiograph.hpp"
#include "core/kernels/family.hpp"
#include "physics/retrieval/differential/signals.hpp"

namespace phaseline::kernels {

/// Of each frame over a region. Of a phase it sums the cosine, and after all frames the sine.
template <class Real>
struct SumSignals {
  static constexpr int terms = 7;
  Pixels<const Real> signals;
  Offset origin;
  bool wraps;

  PHASELINE_HD void operator()(int column, int row, Sums& sums) const {
    const int x = column + origin.x;
    const int y = row + origin.y;
    for (int frame = 0; frame < Signal::count; ++frame) {
      const Real value = signals(x, y, frame);
      const bool is_phase = wraps && (frame == Signal::first || frame == Signal::second);
      sums[frame] += is_phase ? std::cos(value) : value;
      if (is_phase) sums[Signal::count + frame - Signal::first] += std::sin(value);
    }
  }
};

template <class Real>
struct SumFrame {
  static constexpr int terms = 1;
  Pixels<const Real> frame;
  Offset origin;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    sums[0] += frame(x + origin.x, y + origin.y);
  }
};

/// What tells whether the signals can be trusted, over the pixels that have a pattern.
struct Survey {
  static constexpr int pixels = 0;
  static constexpr int visibility = 1;
  /// Counts: where the pattern is stronger than the reference's; where the sample has hardened the beam; and
  /// where the pattern has both moved by over a pixel and faded, as at a rim that bends rays too far.
  static constexpr int stronger = 2;
  static constexpr int hardened = 3;
  static constexpr int torn = 4;
};

template <class Real>
struct SurveySignals {
  static constexpr int terms = 5;
  Pixels<const Real> signals;
  Real hardened_below;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const Real visibility = signals(x, y, Signal::visibility);
    if (visibility == 0) return;
    const bool has_moved =
        std::abs(signals(x, y, Signal::first)) > 1 || std::abs(signals(x, y, Signal::second)) > 1;
    sums[Survey::pixels] += 1;
    sums[Survey::visibility] += visibility;
    sums[Survey::stronger] += visibility > static_cast<Real>(1.04) ? 1 : 0;
    sums[Survey::hardened] += signals(x, y, Signal::transmission) < hardened_below ? 1 : 0;
    sums[Survey::torn] += has_moved && visibility < static_cast<Real>(0.6) ? 1 : 0;
  }
};

/// The cosine and the sine of a phase, and the count of the pixels that have one.
template <class Real>
struct SumPhase {
  static constexpr int terms = 3;
  Pixels<const Real> signals;
  int frame;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    if (signals(x, y, Signal::visibility) == 0) return;
    sums[0] += std::cos(signals(x, y, frame));
    sums[1] += std::sin(signals(x, y, frame));
    sums[2] += 1;
  }
};

/// Brings the empty beam's signals to 1, and its displacements to 0.
template <class Real>
struct LevelSignals {
  Pixels<Real> signals;
  std::array<double, Signal::count> empty;
  bool wraps;

  PHASELINE_HD void operator()(int x, int y, int frame) const {
    Real& value = signals(x, y, frame);
    const auto level = static_cast<Real>(empty[frame]);
    if (frame != Signal::first && frame != Signal::second) {
      value = ratio_or_zero(value, level);
    } else {
      value = wraps ? wrapped(value - level) : value - level;
    }
  }
};

/// Unwraps each line in pieces, which end where the phase jumps or the fringes fade, as they do at a rim. A
/// piece at an end of the line keeps its value there, and any other has its mean within ±π of the level.
template <class Real>
struct UnwrapLines {
  static constexpr Real steepest = static_cast<Real>(pi / 2);
  static constexpr Real faintest = static_cast<Real>(0.3);
  static constexpr Real turn = static_cast<Real>(2 * pi);

  /// For each line: the pixels that were unwrapped, and in the next frame those that are in doubt.
  Pixels<Real> counts;
  Pixels<Real> signals;
  int frame;
  bool along_columns;
  /// The usual phase, which a drift of the optics moves from zero. Pixels with no pattern are given it.
  Real level;

  PHASELINE_HD void operator()(int index, int /*y*/, int /*frame*/) const {
    const PixelLine<Real> phase(signals, frame, along_columns, index);
    const PixelLine<Real> visibility(signals, Signal::visibility, along_columns, index);
    int unwrapped = 0;
    int doubtful = 0;
    for (int i = 0; i < phase.size; ++i) phase[i] = visibility[i] == 0 ? 0 : wrapped(phase[i] - level);
    for (int begin = 0, end = 1; begin < phase.size; begin = end++) {
      for (; end < phase.size; ++end) {
        const Real step = wrapped(phase[end] - phase[end - 1]);
        const bool is_faint = visibility[end] < faintest || visibility[end - 1] < faintest;
        if (std::abs(step) > steepest || (is_faint && std::abs(phase[end]) > steepest)) ++doubtful;
        if (std::abs(step) > steepest || is_faint) break;
        phase[end] += turn * std::rint((phase[end - 1] + step - phase[end]) / turn);
      }
      // A whole line that does not come back has slipped somewhere.
      const bool has_slipped = begin == 0 && end == phase.size && std::abs(phase[end - 1]) > turn / 2;
      const Real excess = excess_of(phase, begin, end);
      for (int i = begin; i < end; ++i) {
        if (has_slipped && std::abs(phase[i]) > turn / 2) ++doubtful;
        phase[i] = has_slipped ? wrapped(phase[i]) : phase[i] - excess;
        if (std::abs(phase[i]) > turn / 2) ++unwrapped;
      }
    }
    for (int i = 0; i < phase.size; ++i) phase[i] += level;
    counts(index, 0, 0) = static_cast<Real>(unwrapped);
    counts(index, 0, 1) = static_cast<Real>(doubtful);
  }

  PHASELINE_HD static Real excess_of(const PixelLine<Real>& phase, int begin, int end) {
    if (begin == 0) return 0;
    if (end == phase.size) return turn * std::rint(phase[end - 1] / turn);
    Real sum = 0;
    for (int i = begin; i < end; ++i) sum += phase[i];
    return turn * std::rint(sum / static_cast<Real>(end - begin) / turn);
  }
};

template <class Real>
struct ToRefraction {
  Pixels<Real> refraction;
  Pixels<const Real> signals;
  std::array<std::array<double, 2>, 2> matrix;
  /// For each unit of the slope of ln(intensity) from pixel to pixel, along x and y.
  std::array<double, 2> pull;

  PHASELINE_HD void operator()(int x, int y, int axis) const {
    const auto light = [&](int by) {
      return signals(clamp(x + (axis == 0 ? by : 0), 0, signals.extent.width - 1),
                     clamp(y + (axis == 1 ? by : 0), 0, signals.extent.height - 1), Signal::intensity);
    };
    refraction(x, y, axis) =
        static_cast<Real>(matrix[axis][0]) * signals(x, y, Signal::first) +
        static_cast<Real>(matrix[axis][1]) * signals(x, y, Signal::second) +
        static_cast<Real>(pull[axis]) *
            ratio_or_zero(light(1) - light(-1), std::abs(light(1)) + std::abs(light(-1)));
  }
};

/// A window of one frame, times a scale; or -ln of it.
template <class Real>
struct TakeSignal {
  Pixels<Real> out;
  Pixels<const Real> in;
  Offset origin;
  Real scale;
  bool takes_logarithm;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Real value = in(x + origin.x, y + origin.y);
    const Real floor = smallest_transmission;
    if (takes_logarithm && value < floor) Tally::add(tally->clamped);
    out(x, y) = takes_logarithm ? 0 - std::log(value < floor ? floor : value) : scale * value + 0;
    tally->include(Range{static_cast<float>(out(x, y)), static_cast<float>(out(x, y))});
  }
};

using SignalKernels = InBothPrecisions<SumSignals, SumFrame, SurveySignals, SumPhase, LevelSignals,
                                       UnwrapLines, ToRefraction, TakeSignal>;
SignalKernels family_of(SignalKernels);

}  // namespace phaseline::kernels
