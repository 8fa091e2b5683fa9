// Gathers what a retrieval works on: its settings from flags, experiment file and metadata, and its frames.
#pragma once

#include "apps/settings/retrieval_settings.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline::app {

struct RetrievalRequest {
  Words inputs;
  /// In place of `inputs`: one for each distance.
  std::vector<Scan> in_memory;
  /// In place of the experiment.yaml of a simulated folder.
  DocumentSource simulated;
  /// An experiment file; may be empty.
  DocumentSource config;
  /// The settings that were given as flags or keywords.
  Node arguments;
  std::set<Fact> dispensable;

  Options options(Presence inputs_presence);
};

/// The positional INPUT of a command.
Option inputs_option(Words& names, Presence presence);

struct RetrievalData {
  RetrievalSettings settings;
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
  /// The experiment, with the arguments in its `retrieval`.
  Node document;

  [[nodiscard]] std::vector<SharedSource> projections() const;
  /// Those of the inputs, of their levels and of the method.
  [[nodiscard]] Words all_warnings() const;
  [[nodiscard]] std::vector<NamedOutput> outputs() const;
  /// The settings, and then the sources.
  [[nodiscard]] io::Parameters record(Extent padded) const;
};

/// For a `use` that needs one image from each frame. Throws InputError if the method works otherwise.
void require_one_for_one(const Retrieval& retrieval, std::string_view use);

RetrievalData gather(const RetrievalRequest& request, const std::vector<Node>& overrides,
                     Precision precision);

}  // namespace phaseline::app
