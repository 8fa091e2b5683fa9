// The part of a dataset that one side of a virtual mapping selects.
#pragma once

#include "core/io/hdf5/array.hpp"

namespace phaseline::io::hdf5 {

/// Blocks in even steps along each axis, whose elements count in C's order.
struct Selection {
  struct Axis {
    hsize_t start = 0;
    hsize_t stride = 1;
    hsize_t blocks = 1;
    hsize_t block = 1;

    [[nodiscard]] hsize_t size() const { return blocks * block; }
    [[nodiscard]] hsize_t at(hsize_t number) const {
      return start + number / block * stride + number % block;
    }
    /// Of a coordinate, if that is selected.
    [[nodiscard]] std::optional<hsize_t> number_of(hsize_t coordinate) const {
      if (coordinate < start || block == 0) return std::nullopt;
      const hsize_t own = blocks == 1 ? 0 : (coordinate - start) / stride;
      const hsize_t within = coordinate - start - own * stride;
      return own < blocks && within < block ? std::optional(own * block + within) : std::nullopt;
    }
  };

  /// Empty unless the space's selection is of this kind, with its columns in one run. `sizes` ends what is
  /// unlimited.
  static std::optional<Selection> of(hid_t space, const Index& sizes) {
    Selection selection;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) selection.axes[axis].block = sizes[axis];
    if (H5Sget_select_type(space) == H5S_SEL_ALL) return selection;
    const int rank = H5Sget_simple_extent_ndims(space);
    if (rank > 4 || H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0)
      return std::nullopt;
    Index start{};
    Index stride{};
    Index blocks{};
    Index block{};
    H5Sget_regular_hyperslab(space, start.data(), stride.data(), blocks.data(), block.data());
    for (int i = 0; i < rank; ++i) {
      const int axis = i + 4 - rank;
      const hsize_t rest = sizes[axis] - std::min(start[i], sizes[axis]);
      Axis& own = selection.axes[axis] = {start[i], std::max<hsize_t>(stride[i], 1), blocks[i], block[i]};
      if (own.blocks == H5S_UNLIMITED) selection.unlimited_axis = axis;
      if (own.blocks == H5S_UNLIMITED) own.blocks = (rest + own.stride - 1) / own.stride;
      if (own.block == H5S_UNLIMITED) own.block = rest;
    }
    const Axis& columns = selection.axes[3];
    return columns.blocks == 1 || columns.stride == columns.block ? std::optional(selection) : std::nullopt;
  }

  [[nodiscard]] hsize_t columns() const { return axes[3].size(); }

  /// Among the selected rows, the number of the one at those coordinates, if it is one.
  [[nodiscard]] std::optional<hsize_t> row_number(const Index& at) const {
    hsize_t row = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto number = axes[axis].number_of(at[axis]);
      if (!number) return std::nullopt;
      row = row * axes[axis].size() + *number;
    }
    return row;
  }

  /// Where the row of that number begins, if there are that many.
  [[nodiscard]] std::optional<Index> row_at(hsize_t row) const {
    Index at{0, 0, 0, axes[3].start};
    for (int axis = 2; axis >= 0; --axis) {
      if (axes[axis].size() == 0) return std::nullopt;
      at[axis] = axes[axis].at(row % axes[axis].size());
      row /= axes[axis].size();
    }
    return row == 0 ? std::optional(at) : std::nullopt;
  }

  std::array<Axis, 4> axes;
  /// The one whose blocks go on without end, if any.
  std::optional<int> unlimited_axis;
};

}  // namespace phaseline::io::hdf5
