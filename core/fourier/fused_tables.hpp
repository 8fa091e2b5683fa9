// The tables that the fused kernels of both back ends read, in the order that they read them.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "core/fourier/image_formation.hpp"
#include "core/fourier/lengths.hpp"

namespace phaseline {

class TwiddleTable {
 public:
  TwiddleTable(Backend& backend, kernels::LineLayout layout);

  [[nodiscard]] kernels::Twiddles get() const {
    return {outer_.data<kernels::Complex<float>>(), middle_.data<kernels::Complex<float>>()};
  }

 private:
  Image outer_;
  Image middle_;
};

struct FilterTables {
  FilterTables(Backend& backend, const FilterSpec& spec, GridLayout layout);

  /// Kernels may read this many columns past the last, so that they can take several at a time.
  static constexpr int spare_columns = 8;

  GridLayout layout;
  TwiddleTable row_twiddles;
  TwiddleTable column_twiddles;
  /// Undoes the factors that the transforms and separate_rows leave.
  float scale;
  /// A Lorentzian's gain, with the scale, is 1/(column_terms[column] + row_terms[factor index]).
  Image column_terms;
  Image row_terms;
  /// The GainTable otherwise.
  Image gains;
  /// What separate_rows gives for column 0 of a row of the padding's constant. Other columns are zero.
  float constant_row;
};

}  // namespace phaseline
