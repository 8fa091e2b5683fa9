// Gathers what a retrieval works on: its settings from flags, experiment file and metadata, and its frames.
#pragma once

#include "apps/settings/retrieval_settings.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline::app {

/// What a user may say of how the inputs are stored.
struct InputForm {
  std::string layout;
  std::string raw;

  Options options();
};

struct RetrievalRequest {
  Words inputs;
  InputForm form;
  /// In place of `inputs`: one for each distance.
  std::vector<Scan> in_memory;
  /// In place of the experiment.yaml of simulated folders: one for all distances, or one for each.
  std::vector<Node> simulated;
  /// An experiment file; may be empty.
  DocumentSource config;
  /// The settings that were given as flags or keywords.
  Node arguments;
  std::set<Fact> dispensable;
  /// May change the experiment once the arguments are in it, before it is read.
  std::function<void(const Field& experiment)> amend;
  /// The record of the run that this one resumes, line by line.
  Words begun_with;
  /// True if the inputs stand in for frames that come later.
  bool only_gives_size = false;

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
  /// Of the whole frames of the first input.
  io::Orientation orientation;
  /// Of the first input's values, if it names them.
  std::string quantity;
  io::History history;
  /// For the summary: the layout, what was taken from it, and what was done to the flats and darks.
  std::string layout;
  Words findings;
  Words changes;
  /// The files that only serve as flats or darks.
  std::vector<Path> references;
  /// Every file that bears on the result, and a record of how each was used.
  std::vector<Path> files;
  io::Parameters sources;
  Words warnings;
  /// The experiment, with the arguments in its `retrieval`.
  Node document;

  /// Drops the frames with these numbers in the input, and returns the numbers of the rest.
  std::vector<int> leave_out(const std::set<int>& numbers);
  [[nodiscard]] std::vector<SharedSource> projections() const;
  /// The frames that make one result, and the mean of their angles.
  [[nodiscard]] int group() const;
  [[nodiscard]] std::vector<double> angles_of_results() const;
  /// The part of each frame that is kept.
  [[nodiscard]] Region window() const;
  /// Gives it the angles, the flips and the expected axis of these frames.
  void orient(Tomography& tomography) const;
  [[nodiscard]] Words notes_on_levels() const;
  /// Those of the inputs, of their levels and of the method.
  [[nodiscard]] Words all_warnings() const;
  [[nodiscard]] std::vector<NamedOutput> outputs() const;
  /// The settings, and then the sources.
  [[nodiscard]] io::Parameters record(Extent padded) const;
};

RetrievalData gather(const RetrievalRequest& request, const std::vector<Node>& overrides, Precision precision,
                     int threads);

}  // namespace phaseline::app
