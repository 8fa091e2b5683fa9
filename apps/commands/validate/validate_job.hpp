#pragma once

#include "apps/jobs/job.hpp"
#include "apps/settings/field.hpp"

namespace phaseline::app {

struct ValidationRequest {
  DocumentSource experiment;
  Path output;
  /// Each "KEY=VALUES", added to the file's sweep.
  Words sweeps = {};
  std::optional<int> seeds = {};
  std::optional<double> max_rmse_um = {};
};

struct ValidationResult {
  Summary summary;
  /// Empty unless the best error is above the request's limit.
  std::string failure;
};

/// Retrieves at each point of the sweep, compares with the truth, and writes a table and a report.
ValidationResult run_validate(const ValidationRequest& request, const JobOptions& options);

/// In micrometres: from a length, or from a bare number, since the column that it limits is rmse_um.
double read_error_limit(const Field& limit);

}  // namespace phaseline::app
