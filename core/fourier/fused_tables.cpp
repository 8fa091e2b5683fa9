#include "core/fourier/fused_tables.hpp"

namespace phaseline {
namespace {

using kernels::LineLayout;

/// [k][j] = exp(-2πi jk/(rows · columns))
Image upload_roots(Backend& backend, int rows, int columns) {
  std::vector<std::complex<double>> roots;
  for (int k = 0; k < rows; ++k) {
    for (int j = 0; j < columns; ++j)
      roots.push_back(std::polar(1.0, -2 * kernels::pi * j * k / (rows * columns)));
  }
  return upload_factors(backend, roots, Precision::float32);
}

/// Appends value_at(frequency) for each frequency of a line, in the order of LineLayout::factor_index.
template <class T, class ValueAt>
void append_factors(std::vector<T>& table, LineLayout layout, const ValueAt& value_at) {
  for (int k = 0; k < layout.inner; ++k) {
    for (int group = 0; group < layout.groups(); ++group)
      table.emplace_back(value_at(layout.frequency(group, k)));
  }
}

}  // namespace

TwiddleTable::TwiddleTable(Backend& backend, LineLayout layout)
    : outer_(upload_roots(backend, layout.outer, layout.inner * layout.inner)),
      middle_(upload_roots(backend, layout.inner, layout.inner)) {}

FilterTables::FilterTables(Backend& backend, const FilterSpec& spec, GridLayout grid_layout)
    : layout(grid_layout),
      row_twiddles(backend, layout.rows),
      column_twiddles(backend, layout.columns),
      scale(static_cast<float>(0.5 / static_cast<double>(spec.padding.grid.area()))),
      constant_row(static_cast<float>(2 * (spec.padding.constant - 1) * spec.padding.grid.width)) {
  if (const auto* table = std::get_if<GainTable>(&spec.response)) {
    gains = table->gains;
    return;
  }
  const FrequencySum& terms = std::get<Lorentzian>(spec.response).terms;
  const double divisor = 2 * static_cast<double>(spec.padding.grid.area());
  std::vector<float> by_column(layout.rows.columns() + spare_columns);
  for (int column = 0; column < std::ssize(by_column); ++column) {
    by_column[column] =
        static_cast<float>(divisor * (1 + terms.along_x[layout.rows.frequency_of_column(column)]));
  }
  column_terms = upload_table(backend, by_column);
  std::vector<float> by_row;
  append_factors(by_row, layout.columns,
                 [&](int k) { return divisor * terms.along_y[kernels::folded(k, layout.columns.length())]; });
  row_terms = upload_table(backend, by_row);
}

}  // namespace phaseline
