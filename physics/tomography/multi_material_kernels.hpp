// Kernels that filter the soft part of a volume. multi_material.hpp has the formula.
#pragma once

#include "core/kernels/complex.hpp"
#include "core/kernels/family.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline::kernels {

/// The voxels that the detector sees at every angle.
struct FieldOfView {
  int size;
  float radius;

  [[nodiscard]] PHASELINE_HD bool holds(int x, int y) const {
    const float across = static_cast<float>(x) - 0.5F * static_cast<float>(size - 1);
    const float down = static_cast<float>(y) - 0.5F * static_cast<float>(size - 1);
    return x >= 0 && y >= 0 && x < size && y < size && across * across + down * down <= radius * radius;
  }
};

/// Of one slice: the voxels within two of the field's border.
struct SumRim {
  enum Term { total, count, terms };
  Pixels<const float> slice;
  FieldOfView field;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    const FieldOfView inner{field.size - 4, field.radius - 2};
    if (!field.holds(x, y) || inner.holds(x - 2, y - 2)) return;
    sums[total] += slice(x, y);
    sums[count] += 1;
  }
};

/// mV + im of one slice on the padded grid, so that one transform filters both. `dense` may be empty.
struct WeighSoftVoxels {
  Pixels<Complex<float>> out;
  Pixels<const float> slice;
  Pixels<const std::uint8_t> dense;
  FieldOfView field;
  float outside;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const bool is_seen = field.holds(x, y);
    const bool is_dense = is_seen && dense.data != nullptr && dense(x, y) != 0;
    out(x, y) = is_dense ? Complex<float>{0, 0} : Complex<float>{is_seen ? slice(x, y) : outside, 1};
  }
};

/// L on the spectra of slices. Across them, 1/(q - b ∂²) is a recursion up and one down, so no transform is
/// needed there. The scale that the transforms add cancels in L(mV)/L(m).
struct LowPassAcrossSlices {
  Pixels<Complex<float>> spectra;
  int slices;
  /// ℓ² in the squared width, and in the squared height, of a voxel.
  float within;
  float across;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const auto wave_number = [](int index, int length) {
      return static_cast<float>(2 * pi) * static_cast<float>(folded(index, length)) /
             static_cast<float>(length);
    };
    const float kx = wave_number(x, spectra.extent.width);
    const float ky = wave_number(y, spectra.extent.height);
    const float q = 1 + within * (kx * kx + ky * ky);
    const float pole = 2 * across / (q + 2 * across + std::sqrt(q * (q + 4 * across)));
    // The volume is mirrored at its ends, so the way up starts from the sum over that mirror image.
    Complex<float> sum = spectra(x, y, slices - 1);
    for (int slice = slices - 1; slice >= 0; --slice) sum = step(sum, spectra(x, y, slice), pole);
    for (int slice = 0; slice < slices; ++slice)
      spectra(x, y, slice) = sum = step(sum, spectra(x, y, slice), pole);
    for (int slice = slices - 1; slice >= 0; --slice) {
      sum = step(sum, spectra(x, y, slice), pole);
      spectra(x, y, slice) = scaled(sum, 1 / q);
    }
  }

  PHASELINE_HD static Complex<float> step(Complex<float> sum, Complex<float> value, float pole) {
    return value + scaled(sum - value, pole);
  }
};

/// c V + (1 - c) L(mV)/L(m)
PHASELINE_HD float softened(float sharp, Complex<float> low_passed, float sharp_share) {
  return sharp_share * sharp + (1 - sharp_share) * low_passed.re / low_passed.im;
}

/// The fringe where the soft material meets air can be as high as a dense voxel, but the full filter removes
/// it, and leaves at least the share c of what is dense.
struct MarkDenseVoxels {
  Pixels<std::uint8_t> dense;
  Pixels<const float> volume;
  Pixels<const Complex<float>> low_passed;
  FieldOfView field;
  float sharp_share;
  float soft;
  float dense_from;

  PHASELINE_HD void operator()(int x, int y, int slice) const {
    const float sharp = volume(x, y, slice);
    const bool is_dense =
        field.holds(x, y) && sharp > dense_from &&
        softened(sharp, low_passed(x, y, slice), sharp_share) > soft + sharp_share * (dense_from - soft);
    dense(x, y, slice) = is_dense ? 1 : 0;
  }
};

/// Widens the marks along one axis, to take in the blurred flank of a dense body.
struct WidenMarks {
  static constexpr int reach = 2;
  Pixels<std::uint8_t> out;
  Pixels<const std::uint8_t> in;
  int slices;
  int step_x;
  int step_y;
  int step_slice;

  PHASELINE_HD void operator()(int x, int y, int slice) const {
    std::uint8_t any = 0;
    for (int k = -reach; k <= reach; ++k)
      any |= in(clamp(x + k * step_x, 0, in.extent.width - 1), clamp(y + k * step_y, 0, in.extent.height - 1),
                clamp(slice + k * step_slice, 0, slices - 1));
    out(x, y, slice) = any;
  }
};

/// In place, and to the slices' quantity.
struct SoftenVoxels {
  Pixels<float> volume;
  Pixels<const std::uint8_t> dense;
  Pixels<const Complex<float>> low_passed;
  FieldOfView field;
  float sharp_share;
  float soft;
  float soft_scale;
  float dense_scale;

  PHASELINE_HD void operator()(int x, int y, int slice) const {
    float& voxel = volume(x, y, slice);
    if (!field.holds(x, y)) return;
    voxel = dense(x, y, slice) != 0 ? soft_scale * soft + dense_scale * (voxel - soft)
                                    : soft_scale * softened(voxel, low_passed(x, y, slice), sharp_share);
  }
};

/// Of one slice.
struct CountDenseVoxels {
  enum Term { marked, seen, terms };
  Pixels<const std::uint8_t> dense;
  FieldOfView field;

  PHASELINE_HD void operator()(int x, int y, Sums& sums) const {
    if (!field.holds(x, y)) return;
    sums[marked] += dense(x, y);
    sums[seen] += 1;
  }
};

using MultiMaterialKernels = Family<SumRim, WeighSoftVoxels, LowPassAcrossSlices, MarkDenseVoxels, WidenMarks,
                                    SoftenVoxels, CountDenseVoxels>;
MultiMaterialKernels family_of(MultiMaterialKernels);

}  // namespace phaseline::kernels
