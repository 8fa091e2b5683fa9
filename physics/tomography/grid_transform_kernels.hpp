// From the grid to slices: a 2-D transform in two passes, each of which keeps only the slice's own part.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

/// One axis of that transform. The factors move the origins of both grid and slice to their middles, and the
/// second also divides by the transform of the gridding kernel.
struct GridAxis {
  int size;
  const Complex<float>* before;
  const Complex<float>* after;
};

/// What lies between the passes, as [group][x of the grid][y of the slice].
struct HalfwayGrid {
  void* points;
  int side;
  int pitch;

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes>& at(int x, int y, int group) const {
    return static_cast<Complex<Lanes>*>(points)[wide(group * side + x, pitch) + y];
  }
};

struct TransformGridColumns {
  LinePlan line_plan;
  GridAxis axis;
  const void* grid;
  HalfwayGrid halfway;

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes> load(int y, int x, int group) const {
    const auto* line =
        static_cast<const Complex<Lanes>*>(grid) + wide(group * halfway.side + x, halfway.side);
    return line[y] * axis.before[y];
  }

  template <class Lanes>
  PHASELINE_HD void store(const Complex<Lanes>& value, int y, int x, int group) const {
    if (y < axis.size) halfway.at<Lanes>(x, y, group) = value * axis.after[y];
  }
};

struct TransformGridRows {
  LinePlan line_plan;
  GridAxis axis;
  HalfwayGrid halfway;
  Planes<float> slices;

  template <class Lanes>
  [[nodiscard]] PHASELINE_HD Complex<Lanes> load(int x, int y, int group) const {
    return halfway.at<Lanes>(x, y, group) * axis.before[x];
  }

  template <class Lanes>
  PHASELINE_HD void store(const Complex<Lanes>& value, int x, int y, int group) const {
    if (x >= axis.size) return;
    unpack(value * axis.after[x],
           [&](int i, float real) { slices(x, y, group * reals_in<Lanes> + i) = real; });
  }
};

using GridTransformKernels = Family<TransformGridColumns, TransformGridRows>;
GridTransformKernels family_of(GridTransformKernels);

}  // namespace phaseline::kernels
