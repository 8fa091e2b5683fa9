// From an experiment file to the structs of physics/. docs/experiment.md lists the keys.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "apps/settings/retrieval_settings.hpp"
#include "physics/analysis/scan_geometry.hpp"
#include "physics/simulation/plan.hpp"

namespace phaseline::app {

/// Raised whenever the meaning of a file changes; older versions must then be migrated.
inline constexpr int experiment_format_version = 1;

/// Of the whole file.
Form experiment_form();
Type<Propagator> propagator();

/// Fails on an unknown section, or on a format version from a later release.
void check_top_level(const Field& root);

struct ExperimentFile {
  /// Its detector is at the first of `distances`.
  Experiment experiment;
  std::vector<Length> distances;
  /// None, one, or one for each of those.
  std::vector<Length> source_distances;
  /// The files that it names.
  std::vector<Path> files;
  Words notes;
};

/// Reads and checks everything, and fills in the document's defaults.
ExperimentFile read_experiment(const Field& root);

/// What a retrieval needs to know of an experiment. Any of it may be absent, and no body is loaded.
struct ExperimentOutline {
  bool has_source = false;
  /// None for a plane wave, and otherwise one for all distances or for each.
  std::vector<Length> cone_distances;
  /// For all of its distances.
  RetrievalDefaults defaults;
  std::vector<double> angles_deg;

  [[nodiscard]] std::optional<Length> cone_distance(std::size_t input) const {
    if (cone_distances.empty()) return std::nullopt;
    return cone_distances[std::min(input, cone_distances.size() - 1)];
  }
};

ExperimentOutline read_outline(const Field& root);

/// Each distance is simulated on its own, with its own noise.
Experiment at_distance(const ExperimentFile& file, std::size_t index);

/// One for each distance, all on the finest grid and in the smallest tiles that any needs, so that one file
/// states them. Those choices go into `file`.
std::vector<SimulationPlan> make_plans(ExperimentFile& file, std::size_t memory);

/// The document of an experiment with several distances, for one of them.
Node document_at_distance(Node document, const ExperimentFile& file, std::size_t index);

/// Makes the document stand on its own anywhere, and states its format.
void make_portable(const Field& root);

/// The JSON Schema of an experiment file, from its option tables.
nlohmann::ordered_json experiment_schema();

}  // namespace phaseline::app
