// The settings of a retrieval, which are the same as flags and as keys of an experiment's `retrieval`.
#pragma once

#include <array>
#include "apps/settings/field.hpp"
#include "core/io/metadata.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline::app {

/// In the order of their enumerators.
inline const Words padding_names{"edge", "reflect", "symmetric", "none", "zeros"};
inline const Words unsharp_forms{"gaussian", "imagej"};
inline const Words average_names{"mean", "median"};

struct SettingHelp {
  enum class Form { value, repeatable, on_switch, off_switch };

  const char* group;
  /// The flag is this with dashes, and with "no-" in front for a switch that turns it off.
  const char* key;
  const char* placeholder;
  const char* help;
  Form form = Form::value;
};

const std::vector<SettingHelp>& retrieval_settings();
std::string flag_for(const SettingHelp& setting);
/// Fails on a key that is no setting.
void check_retrieval_keys(const Field& settings);

/// Makes the paths among the settings absolute, so that the document can move.
void resolve_retrieval_paths(const Field& settings);

/// True for a value such as "1 mm" or "180deg", as against the name of a file.
bool is_quantity(const Field& field);

/// What holds where no setting says otherwise: an experiment's own beam and detector, or else a file's
/// metadata.
struct RetrievalDefaults {
  Spectrum spectrum;
  /// One for each input.
  std::vector<std::optional<Length>> distances;
  std::vector<std::optional<Length>> source_distances;
  std::optional<Lengths> pixel_size;
  /// For the nonlinear fit: the detector's blur, and the source's size over its distance.
  std::optional<Lengths> psf_fwhm;
  std::array<double, 2> source_angle{};
  /// The names of the materials in the experiment's sample.
  Words sample_materials;
  /// Why metadata was left out, to explain what is then missing.
  Words notes;
  /// Of "energy", "distance", "pixel size" and "material": those that may stay unknown.
  Words dispensable;
};

/// Lays the flags over the settings of a file. A flag also displaces the keys that say the same in another
/// way.
void overlay(Node& settings, const Node& flags);
/// The same, but a new δ/β also keeps a β that only followed from δ and the old ratio.
void overlay_holding_beta(Node& settings, const Node& values);

struct ReadRetrieval {
  Retrieval retrieval;
  /// "PMMA", or where δ/β came from.
  std::string material;
  /// The files that the settings name.
  std::vector<Path> files;
  /// Those of the dispensable values that are unknown, and hold a placeholder.
  Words unknown;

  [[nodiscard]] bool knows(std::string_view what) const { return std::ranges::count(unknown, what) == 0; }
};

/// Everything but the frames: `flats`, `darks`, `frames` and the HDF5 paths are left to the job.
ReadRetrieval read_retrieval(const Field& settings, const Field& materials,
                             const RetrievalDefaults& defaults);

/// Every value that bears on the result, exactly.
io::Parameters parameters_of(const Retrieval& retrieval, Extent padded);

}  // namespace phaseline::app
