// The settings of a retrieval: the same as flags, as keywords and as keys of an experiment's `retrieval`.
#pragma once

#include <future>
#include <set>

#include "apps/settings/options.hpp"
#include "core/io/metadata.hpp"
#include "physics/correction/review.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline::app {

/// What a command may leave unknown. The last is the energy where it only scales a differential method's
/// phase.
enum class Fact { energy, distance, pixel_size, material, phase_scale };

/// What an experiment's optics tell a differential method.
struct PatternDefaults {
  Pattern pattern;
  /// Whose δ the pattern shows; unknown without a source.
  std::optional<Energy> energy = {};
  /// On the sensitivity, for a method that fits the whole curve.
  double curve_gain = 1;
};

/// What holds where no setting says otherwise: an experiment's beam and detector, or else a file's metadata.
struct RetrievalDefaults {
  struct Input {
    std::optional<Length> distance;
    std::optional<Length> source_distance;
  };

  Spectrum spectrum;
  std::vector<Input> inputs;
  std::optional<Lengths> pixel_size;
  std::optional<Extent> frame;
  /// For a method that expects blur: the detector's, and the source's size over its distance.
  std::optional<Lengths> psf_fwhm;
  double source_angle_x = 0;
  double source_angle_y = 0;
  /// The names of the materials in the experiment's sample.
  Words sample_materials;
  /// Why metadata was left out, to explain what is then missing.
  Words notes;
  std::set<Fact> dispensable;
  /// A document may keep the settings of a method that is not in use. In a sweep, so may the arguments.
  bool is_swept = false;
  /// That which the experiment's optics are made for, if it is a differential one.
  std::optional<Method> method;
  /// Worked out when it is first asked for. Not valid without optics.
  std::shared_future<PatternDefaults> pattern;
};

struct RetrievalSettings {
  Retrieval retrieval;
  ReviewOptions review;
  /// "PMMA", or where δ/β came from.
  std::string material;
  /// δ/β was given as such, so it need not be the material's own.
  bool states_ratio = false;
  /// The files that the settings name.
  std::vector<Path> files;
  /// Those of the dispensable values that hold a placeholder.
  std::set<Fact> unknown;
  /// Given, but left out of the geometry, since without a distance it fixes no magnification.
  std::optional<Length> unused_source_distance;
  io::Parameters recorded;
  Spectrum spectrum;

  [[nodiscard]] bool knows(Fact fact) const { return !unknown.contains(fact); }
  /// Every value that bears on the result, once the padded size is known.
  [[nodiscard]] io::Parameters record(Extent padded) const;
};

void check_retrieval_keys(const Field& settings);

/// Release 1d41131 had no defaults of their own for holograms. If `record` is that of one of its runs, this
/// gives the settings that are not stated the values that it began with.
void keep_defaults_begun_with(const Words& record, const RetrievalDefaults& defaults, const Field& settings);
/// The materials are those of the document that the settings belong to.
RetrievalSettings read_retrieval(const Field& settings, const RetrievalDefaults& defaults);

/// A row for each setting, which only puts its value into `given`, to be laid over those of a file.
Options retrieval_arguments(Node& given);
void overlay(Node& settings, const Node& arguments);
/// The same, but a new δ/β also keeps a β that only followed from δ and the old ratio.
void overlay_holding_beta(Node& settings, const Node& values);

/// Makes the paths among the settings absolute, so that the document can move.
void anchor_retrieval_paths(const Field& settings);
/// The number that a value is, unless a file has that name.
std::optional<double> constant_in(const Field& field);
/// The file that `angles` names, if it names one. It is left there as an absolute path.
std::optional<Path> angle_file_in(const Field& field);
/// True for a value such as "1 mm" or "180deg", as against the name of a file.
bool is_quantity(const Field& field);

}  // namespace phaseline::app
