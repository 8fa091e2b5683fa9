// What is measured at one point of a study, and the table of all points.
#pragma once

#include "apps/report/report.hpp"
#include "apps/settings/validation_section.hpp"
#include "physics/analysis/metrics.hpp"

namespace phaseline::app {

/// docs/validation.md defines each number. It is NaN where it has no meaning.
struct Outcome {
  /// Over the noise seeds. The spread is the sample's standard deviation, and zero for one seed.
  Metrics mean{};
  Metrics spread{};
  int seeds = 1;
  double dose_gy = unknown;
  double delta_beta = 0;
  double own_delta_beta = 0;

  double rms_bias = unknown;
  double rms_noise = unknown;
  double feature_cnr = unknown;
  double feature_cnr_spread = unknown;
  double feature_width_um = unknown;
  double interface_delta_beta = unknown;
  double resolution_um = unknown;
  double frc_um = unknown;
  double edge_width_um = unknown;
  double mean_dose_gy = unknown;
  double surface_dose_gy = unknown;
  double photons = unknown;
  double fluence_per_mm2 = unknown;
  double flux_per_s_mm2 = unknown;
  double exposure_s = unknown;

  Words warnings = {};
  /// The report's pictures of the first seed.
  std::string scene = {};

  /// As a note in an unfinished output.
  [[nodiscard]] std::string to_text() const;
  static Outcome from_text(const std::string& text);
  /// So that a verdict is the same whether it comes from this or from the table.
  void round_as_tabulated();
  /// By their columns.
  [[nodiscard]] Json numbers(bool in_slices) const;
};

/// Sets the mean and the spread.
void summarise(const std::vector<Metrics>& runs, Outcome& outcome);
/// Of a sample, and zero for one value.
double standard_deviation(const std::vector<double>& values);

/// The unit of an image, and so of its errors.
inline std::string unit_of_errors(const Validation& validation) {
  return validation.in_slices ? "1/cm" : "µm";
}

/// A row for each point: the varied values, then the numbers of an Outcome.
Json to_rows(const Validation& validation, const std::vector<Outcome>& outcomes);
std::string to_csv(const Validation& validation, const std::vector<Outcome>& outcomes);
/// The numbers again, with no warnings or scenes.
std::vector<Outcome> read_outcomes(const Path& csv, bool in_slices);

}  // namespace phaseline::app
