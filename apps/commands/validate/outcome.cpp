#include "apps/commands/validate/outcome.hpp"

#include <numeric>

namespace phaseline::app {
namespace {

struct MetricColumn {
  const char* key;
  double Metrics::*value;
};

/// A "*" stands for the unit of the image.
constexpr std::array<MetricColumn, 6> metric_columns{{{"rmse_*", &Metrics::rmse_um},
                                                      {"bias_*", &Metrics::bias_um},
                                                      {"ssim", &Metrics::ssim},
                                                      {"edge_width_px", &Metrics::edge_width_px},
                                                      {"fringe", &Metrics::fringe},
                                                      {"cnr", &Metrics::cnr}}};

void for_each_metric(auto& outcome, const auto& visit) {
  for (const auto& [key, value] : metric_columns) {
    visit(key, outcome.mean.*value);
    visit(concat(key, "_std"), outcome.spread.*value);
  }
}

/// These come last, since format 1 of the table and of the notes may lack them.
void for_each_further_column(auto& outcome, const auto& visit) {
  visit("rms_bias_*", outcome.rms_bias);
  visit("rms_noise_*", outcome.rms_noise);
  visit("feature_cnr", outcome.feature_cnr);
  visit("feature_cnr_std", outcome.feature_cnr_spread);
  visit("feature_width_um", outcome.feature_width_um);
  visit("delta_beta_of_interface", outcome.interface_delta_beta);
  visit("resolution_um", outcome.resolution_um);
  visit("frc_um", outcome.frc_um);
  visit("edge_width_um", outcome.edge_width_um);
  visit("mean_dose_gy", outcome.mean_dose_gy);
  visit("surface_dose_gy", outcome.surface_dose_gy);
  visit("photons", outcome.photons);
  visit("fluence_per_mm2", outcome.fluence_per_mm2);
  visit("flux_per_s_mm2", outcome.flux_per_s_mm2);
  visit("exposure_s", outcome.exposure_s);
}

/// Calls visit(column's name, its value) for each number of a row.
void for_each_column(auto& outcome, bool in_slices, const auto& visit) {
  const auto with_unit = [&](const std::string& key, auto& value) {
    visit(replace_all(key, "*", in_slices ? "per_cm" : "um"), value);
  };
  for_each_metric(outcome, with_unit);
  visit("dose_gy", outcome.dose_gy);
  visit("seeds", outcome.seeds);
  visit("delta_beta_used", outcome.delta_beta);
  visit("delta_beta_of_material", outcome.own_delta_beta);
  for_each_further_column(outcome, with_unit);
}

/// The same numbers in the order of a note.
void for_each_noted(auto& outcome, const auto& visit) {
  visit(outcome.seeds);
  for (auto* value : {&outcome.dose_gy, &outcome.delta_beta, &outcome.own_delta_beta}) visit(*value);
  const auto nameless = [&](const std::string& /*key*/, auto& value) { visit(value); };
  for_each_metric(outcome, nameless);
  for_each_further_column(outcome, nameless);
}

template <class T>
void read_cell(const std::string& cell, T& value) {
  value = static_cast<T>(to_number(cell).value_or(std::numeric_limits<T>::quiet_NaN()));
}

}  // namespace

std::string Outcome::to_text() const {
  Words cells;
  for_each_noted(*this, [&](double value) { cells.push_back(format_exact(value)); });
  return concat(join(cells, " "), "\n", join(warnings, "\t"), "\n", scene);
}

Outcome Outcome::from_text(const std::string& text) {
  const Words lines = split(text, '\n');
  const Words cells = split(lines[0], ' ');
  if (lines.size() != 3 || cells.size() < 4 + 2 * metric_columns.size())
    throw InputError("the record of a point is damaged; --overwrite without --resume starts again");
  Outcome outcome{.warnings = lines[1].empty() ? Words{} : split(lines[1], '\t'), .scene = lines[2]};
  std::size_t next = 0;
  for_each_noted(outcome, [&](auto& value) { read_cell(next < cells.size() ? cells[next++] : "", value); });
  return outcome;
}

void Outcome::round_as_tabulated() {
  for_each_noted(*this, [](auto& value) { read_cell(csv_number(value), value); });
}

Json Outcome::numbers(bool in_slices) const {
  Json all;
  for_each_column(*this, in_slices, [&](const std::string& key, double value) { all[key] = value; });
  return all;
}

double standard_deviation(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += std::pow(value - mean, 2);
  return std::sqrt(squares / std::max(count - 1, 1.0));
}

void summarise(const std::vector<Metrics>& runs, Outcome& outcome) {
  for (const MetricColumn& column : metric_columns) {
    std::vector<double> values(runs.size());
    std::ranges::transform(runs, values.begin(), column.value);
    outcome.mean.*column.value =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(runs.size());
    outcome.spread.*column.value = standard_deviation(values);
  }
}

Json to_rows(const Validation& validation, const std::vector<Outcome>& outcomes) {
  Json rows;
  for (int point = 0; point < std::ssize(outcomes); ++point) {
    Json& row = rows.emplace_back(Json::object());
    for (const Node& value : validation.sweep.values_at(point)) {
      const auto number = to_number(on_one_line(value));
      row[value.key] = number ? Json(*number) : Json(on_one_line(value));
    }
    row.update(outcomes[point].numbers(validation.in_slices));
  }
  return rows;
}

std::string to_csv(const Validation& validation, const std::vector<Outcome>& outcomes) {
  std::string table;
  for (int point = 0; point < std::ssize(outcomes); ++point) {
    Words header;
    Words cells;
    for (const Node& value : validation.sweep.values_at(point)) {
      header.push_back(csv_text(value.key));
      cells.push_back(csv_text(on_one_line(value)));
    }
    for_each_column(outcomes[point], validation.in_slices, [&](const std::string& key, double value) {
      header.push_back(key);
      cells.push_back(csv_number(value));
    });
    table += concat(point == 0 ? join(header, ",") + "\n" : "", join(cells, ","), "\n");
  }
  return table;
}

std::vector<Outcome> read_outcomes(const Path& csv, bool in_slices) {
  const Words lines = split(trim(io::read_file(csv, 1U << 30U)), '\n');
  const Words header = split(lines[0], ',');
  std::vector<Outcome> outcomes;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const Words cells = split(lines[line], ',');
    if (cells.size() < header.size() || std::ranges::count(header, "seeds") == 0) break;
    for_each_column(outcomes.emplace_back(), in_slices, [&](const std::string& key, auto& value) {
      // Counted from the end, since a swept value may hold commas.
      const auto from_end = header.end() - std::ranges::find(header, key);
      if (from_end > 0) read_cell(*(cells.end() - from_end), value);
    });
  }
  return outcomes;
}

}  // namespace phaseline::app
