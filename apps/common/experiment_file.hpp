// From an experiment file to the structs of physics/. docs/experiment.md lists the keys.
#pragma once

#include "apps/common/field.hpp"
#include "physics/experiment.hpp"

namespace phaseline::app {

/// Raised whenever the meaning of a file changes; older versions must then be migrated.
inline constexpr int experiment_format_version = 1;

/// Fails on an unknown section, or on a format version from a later release.
void check_top_level(const Field& root);

struct ExperimentFile {
  /// Its detector is at the first of `distances`.
  Experiment experiment;
  std::vector<Length> distances;
  /// The files that it names.
  std::vector<Path> files;
  Words notes;
};

/// Reads and checks everything, and fills in the document's defaults.
ExperimentFile read_experiment(const Field& root);

/// What a retrieval needs to know of an experiment. Any of it may be absent, and no body is loaded.
struct ExperimentOutline {
  bool has_source = false;
  /// As the detector weighs it.
  Spectrum spectrum;
  std::optional<Length> cone_distance;
  std::vector<Length> distances;
  std::optional<Lengths> pixel_size;
  /// Those of the sample.
  Words materials;
  std::vector<double> angles_deg;
};

ExperimentOutline read_outline(const Field& root);

/// Of the projections at mid-exposure; empty if the sample does not turn.
std::vector<double> angles_of(const Experiment& experiment);

}  // namespace phaseline::app
