// Back-projection, voxel by voxel, for a cone and for a tilted axis.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

/// Adds some angles to a slab of slices: Feldkamp, Davis and Kress, J. Opt. Soc. Am. A 1, 612 (1984). Lengths
/// are in pixels at the axis. The angles are added one by one, so their batches change no value.
struct BackProject {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 8;

  Pixels<float> slices;
  float radius;
  /// Slice i lies at the height of the row first_slice + i · slice_step.
  int first_slice;
  int slice_step;

  Planes<const float> filtered;
  Extent extent;
  int first_row;
  const Complex<float>* turns;  ///< exp(iθ)
  int angles;

  Complex<float> tilt;  ///< likewise
  float divergence;
  float axis_offset;  ///< from the central ray
  float beam_sample;
  float samples_per_column;
  float beam_row;
  float row_pitch;

  /// What an angle adds to the voxel at (x, y, z), with y along the axis.
  [[nodiscard]] PHASELINE_HD float contribution(float x, float y, float z, int angle) const {
    const Complex<float> turn = turns[angle];
    const float across = x * turn.re + z * turn.im;
    const float along = z * turn.re - x * turn.im;
    const float magnification = reciprocal(1 + (y * tilt.im + along * tilt.re) * divergence);
    const float u = beam_sample + (across + axis_offset) * magnification * samples_per_column;
    const float v = beam_row + (y * tilt.re - along * tilt.im) * magnification * (1 / row_pitch);

    // Beyond the detector its first and last rows go on, which is right for a long object.
    const float column = clamp(u, 0.F, static_cast<float>(extent.width - 2));
    const float row = clamp(v - static_cast<float>(first_row), 0.F, static_cast<float>(extent.height - 1));
    const int left = static_cast<int>(column);
    const int top = static_cast<int>(row);
    const auto pitch = static_cast<int>(filtered.row_pitch);
    const int upper = top * pitch + left;
    const int lower = top + 1 < extent.height ? upper + pitch : upper;
    const float* plane = &filtered(0, 0, angle);
    const float right = column - static_cast<float>(left);
    const float above = plane[upper] + right * (plane[upper + 1] - plane[upper]);
    const float below = plane[lower] + right * (plane[lower + 1] - plane[lower]);
    return magnification * magnification * (above + (row - static_cast<float>(top)) * (below - above));
  }

  [[nodiscard]] PHASELINE_HD float from_middle(int index) const {
    return static_cast<float>(index) - 0.5F * static_cast<float>(slices.extent.width - 1);
  }
  [[nodiscard]] PHASELINE_HD float height_of(int slice) const {
    return (static_cast<float>(first_slice + slice * slice_step) - beam_row) * row_pitch;
  }

  PHASELINE_HD void operator()(int column, int row, int slice) const {
    const float x = from_middle(column);
    const float z = -from_middle(row);
    if (x * x + z * z > radius * radius) return;
    float sum = slices(column, row, slice);
    for (int angle = 0; angle < angles; ++angle) sum += contribution(x, height_of(slice), z, angle);
    slices(column, row, slice) = sum;
  }

  /// With the voxels innermost, the loop becomes vector code.
  void row(int row, int slice) const {
    const float z = -from_middle(row);
    const float half_chord = std::sqrt(std::fmax(radius * radius - z * z, 0.F));
    const int first = clamp(static_cast<int>(-from_middle(0) - half_chord), 0, slices.extent.width);
    const int end = slices.extent.width - first;
    constexpr int run = 64;
    for (int left = first; left < end; left += run) {
      const int count = std::min(run, end - left);
      std::array<float, run> sums{};
      std::copy_n(&slices(left, row, slice), count, sums.begin());
      for (int angle = 0; angle < angles; ++angle) {
        for (int i = 0; i < count; ++i)
          sums[i] += contribution(from_middle(left + i), height_of(slice), z, angle);
      }
      std::copy_n(sums.begin(), count, &slices(left, row, slice));
    }
  }
};

struct ClearSlices {
  Pixels<float> slices;

  PHASELINE_HD void operator()(int x, int y, int slice) const { slices(x, y, slice) = 0; }
};

using BackProjectionKernels = Family<BackProject, ClearSlices>;
BackProjectionKernels family_of(BackProjectionKernels);

}  // namespace phaseline::kernels
