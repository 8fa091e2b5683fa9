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

FormationTables::FormationTables(Backend& backend, const FormationSpec& spec, GridLayout grid_layout)
    : layout(grid_layout), row_twiddles(backend, layout.rows), column_twiddles(backend, layout.columns) {
  std::vector<kernels::Interaction<double>> all_interactions;
  std::vector<std::complex<float>> along_x;
  std::vector<std::complex<float>> along_y;
  std::vector<float> all_weights;
  const double width = spec.grid.width;
  const double height = spec.grid.height;
  for (const SpectralLine& line : spec.lines) {
    all_interactions.insert(all_interactions.end(), line.interactions.begin(), line.interactions.end());
    append_factors(along_x, layout.rows, [&](int k) { return line.propagator.along_x[k] / width; });
    append_factors(along_y, layout.columns, [&](int k) { return line.propagator.along_y[k] / height; });
    all_weights.push_back(static_cast<float>(line.weight));
  }
  interactions = upload_interactions(backend, all_interactions, Precision::float32);
  row_factors = upload_table(backend, along_x);
  column_factors = upload_table(backend, along_y);
  weights = upload_table(backend, all_weights);
}

}  // namespace phaseline
