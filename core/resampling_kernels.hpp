// Kernels that apply a sparse matrix along one axis of an image: out[i] = Σ weight · in[input], over the taps
// in column i of a table.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "core/kernels/tap.hpp"

namespace phaseline::kernels {

template <class Real>
struct MapRows {
  Pixels<Real> out;
  Pixels<const Real> in;
  Pixels<const Tap<Real>> taps;
  bool add;

  PHASELINE_HD void operator()(int x, int y, int frame) const { column<1>(x, y, 0, frame); }

  /// The rows of a thread share each tap.
  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int frame) const {
    const int last = out.extent.height - 1;
    std::array<const Real*, Rows> rows{};
    unrolled<Rows>([&](int i) { rows[i] = &in(0, clamp(top + i * stride, 0, last), frame); });
    std::array<Real, Rows> sums{};
    if (add) unrolled<Rows>([&](int i) { sums[i] = out(x, clamp(top + i * stride, 0, last), frame); });
    for (int k = 0; k < taps.extent.height; ++k) {
      const Tap<Real> tap = taps(x, k);
      unrolled<Rows>([&](int i) { sums[i] += tap.weight * rows[i][tap.input]; });
    }
    unrolled<Rows>([&](int i) {
      const int y = top + i * stride;
      if (y <= last) out(x, y, frame) = sums[i];
    });
  }

  void row(int y, int frame) const {
    Real* sums = &out(0, y, frame);
    const Real* line = &in(0, y, frame);
    if (!add) std::fill_n(sums, out.extent.width, 0);
    for (int k = 0; k < taps.extent.height; ++k) {
      const Tap<Real>* tap = &taps(0, k);
      for (int x = 0; x < out.extent.width; ++x) sums[x] += tap[x].weight * line[tap[x].input];
    }
  }
};

template <class Real>
struct MapColumns {
  Pixels<Real> out;
  Pixels<const Real> in;
  Pixels<const Tap<Real>> taps;
  bool add;

  PHASELINE_HD void operator()(int x, int y, int frame) const { column<1>(x, y, 0, frame); }

  /// Several sums side by side, so that the GPU has as many loads under way.
  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int frame) const {
    const int last = out.extent.height - 1;
    const Real* line = &in(x, 0, frame);
    std::array<Real, Rows> sums{};
    if (add) unrolled<Rows>([&](int i) { sums[i] = out(x, clamp(top + i * stride, 0, last), frame); });
    for (int k = 0; k < taps.extent.height; ++k) {
      const Tap<Real>* of_rows = &taps(0, k);
      unrolled<Rows>([&](int i) {
        const Tap<Real> tap = of_rows[clamp(top + i * stride, 0, last)];
        sums[i] += tap.weight * line[wide(tap.input, in.extent.width)];
      });
    }
    unrolled<Rows>([&](int i) {
      const int y = top + i * stride;
      if (y <= last) out(x, y, frame) = sums[i];
    });
  }

  void row(int y, int frame) const {
    Real* sums = &out(0, y, frame);
    if (!add) std::fill_n(sums, out.extent.width, 0);
    for (int k = 0; k < taps.extent.height; ++k) {
      const Tap<Real> tap = taps(y, k);
      const Real* line = &in(0, tap.input, frame);
      for (int x = 0; x < out.extent.width; ++x) sums[x] += tap.weight * line[x];
    }
  }
};

using ResamplingKernels = InBothPrecisions<MapRows, MapColumns>;
ResamplingKernels family_of(ResamplingKernels);

}  // namespace phaseline::kernels
