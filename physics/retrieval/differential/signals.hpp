// What the kernels of the differential methods share.
#pragma once

#include <array>

#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// The frames that a method measures.
struct Signal {
  static constexpr int transmission = 0;
  /// Zero where there is no pattern to compare.
  static constexpr int visibility = 1;
  /// Displacements, in the method's own unit.
  static constexpr int first = 2;
  static constexpr int second = 3;
  static constexpr int intensity = 4;
  static constexpr int count = 5;
};

/// A row of a frame, or a column.
template <class Real>
struct PixelLine {
  PHASELINE_HD PixelLine(Pixels<Real> image, int frame, bool is_column, int index)
      : first(is_column ? &image(index, 0, frame) : &image(0, index, frame)),
        stride(is_column ? image.extent.width : 1),
        size(is_column ? image.extent.height : image.extent.width) {}

  PHASELINE_HD Real& operator[](int i) const { return first[wide(i, stride)]; }

  Real* first;
  int stride;
  int size;
};

/// The pixel there, or beyond the frame the nearest on its edge.
template <class Real>
PHASELINE_HD Real nearest_pixel(Pixels<const Real> image, int x, int y, int frame = 0) {
  return image(clamp(x, 0, image.extent.width - 1), clamp(y, 0, image.extent.height - 1), frame);
}

/// From -π to π.
template <class Real>
PHASELINE_HD Real wrapped(Real phase) {
  constexpr auto turn = static_cast<Real>(2 * pi);
  return phase - turn * std::rint(phase / turn);
}

/// Zero where there is nothing to divide by, as behind an opaque body.
template <class Real>
PHASELINE_HD Real ratio_or_zero(Real above, Real below) {
  return below > static_cast<Real>(1e-12) ? above / below : 0;
}

/// The normal equations of a least-squares fit.
template <class Real, int Size>
struct NormalEquations {
  static constexpr int entries = Size * (Size + 3) / 2;
  /// Row by row: the matrix up to its diagonal, and then the right side.
  std::array<Real, entries> sums{};

  PHASELINE_HD static constexpr int at(int row, int column) { return row * (row + 3) / 2 + column; }

  PHASELINE_HD void add(const std::array<Real, Size>& basis, Real value, Real weight) {
    unrolled<Size>([&](int row) {
      const Real weighted = weight * basis[row];
      for (int column = 0; column <= row; ++column) sums[at(row, column)] += weighted * basis[column];
      sums[at(row, row + 1)] += weighted * value;
    });
  }

  /// Takes away that share of what the first unknown would explain if it were free in this pixel alone.
  PHASELINE_HD void loosen_first(Real share) {
    const std::array<Real, entries> old = sums;
    const Real factor = ratio_or_zero(share, old[at(0, 0)]);
    unrolled<Size>([&](int row) {
      const Real part = factor * old[at(row, 0)];
      for (int column = 0; column <= row; ++column) sums[at(row, column)] -= part * old[at(column, 0)];
      sums[at(row, row + 1)] -= part * old[at(0, 1)];
    });
  }

  /// By Gauss's elimination. An unknown that the data do not fix comes out zero.
  [[nodiscard]] PHASELINE_HD std::array<Real, Size> solve() const {
    std::array<Real, entries> left = sums;
    std::array<Real, Size> inverse{};
    for (int pivot = 0; pivot < Size; ++pivot) {
      const Real diagonal = left[at(pivot, pivot)];
      const bool is_fixed =
          diagonal > static_cast<Real>(1e-5) * sums[at(pivot, pivot)] + static_cast<Real>(1e-20);
      inverse[pivot] = is_fixed ? 1 / diagonal : 0;
      for (int row = pivot + 1; row < Size; ++row) {
        const Real factor = left[at(row, pivot)] * inverse[pivot];
        for (int column = pivot + 1; column <= row; ++column)
          left[at(row, column)] -= factor * left[at(column, pivot)];
        left[at(row, row + 1)] -= factor * left[at(pivot, pivot + 1)];
      }
    }
    std::array<Real, Size> solution{};
    for (int row = Size - 1; row >= 0; --row) {
      Real rest = left[at(row, row + 1)];
      for (int later = row + 1; later < Size; ++later) rest -= left[at(later, row)] * solution[later];
      solution[row] = rest * inverse[row];
    }
    return solution;
  }
};

}  // namespace phaseline::kernels
