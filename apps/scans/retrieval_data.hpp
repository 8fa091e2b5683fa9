// Gathers what a retrieval works on: its settings from flags, experiment file and metadata, and its frames.
#pragma once

#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

struct RetrievalRequest {
  Words inputs;
  /// A map with keys of retrieval_settings().
  Node flags;
  /// An experiment file; may be empty.
  DocumentSource config;
  /// In place of `inputs`: one for each distance.
  std::vector<Scan> in_memory;
  /// As in RetrievalDefaults.
  Words dispensable;
  /// In place of the experiment.yaml of a simulated folder.
  DocumentSource simulated;
};

struct RetrievalData {
  ReadRetrieval settings;
  /// One for each distance, cut to the selected frames.
  std::vector<Scan> scans;
  /// The selection: frame i is projection first_frame + i · frame_step.
  int first_frame = 0;
  int frame_step = 1;
  /// Of the selected frames, or empty.
  std::vector<double> angles_deg;
  /// Every file that bears on the result, and a record of how each was used.
  std::vector<Path> files;
  io::Parameters sources;
  Words warnings;
  /// The experiment, with the flags in its `retrieval`.
  Node document;
};

RetrievalData gather(const RetrievalRequest& request, const Words& overrides);

}  // namespace phaseline::app
