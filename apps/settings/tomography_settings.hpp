// The settings of a reconstruction: the same as flags, as keywords and as keys of an experiment's
// `reconstruction`.
#pragma once

#include <set>

#include "apps/settings/options.hpp"
#include "core/io/metadata.hpp"
#include "physics/sources/spectrum.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline::app {

struct TomographySettings {
  Tomography tomography;
  /// Its range is empty unless it was given.
  SliceStorage storage;
  std::vector<double> axis_series;
  std::optional<double> memory_gb;
  /// Numbers of frames in the input.
  std::set<int> skipped;
  bool reverses_angles = false;

  /// Every value that bears on the slices, once they are all settled.
  [[nodiscard]] io::Parameters record() const;
};

TomographySettings read_tomography(const Field& section, Extent detector, int frames,
                                   const Spectrum& spectrum);
/// That key alone, since the retrieval depends on it.
SliceQuantity read_slice_quantity(const Field& section);
/// A row for each setting, which only puts its value into `given`, to be laid over those of a file.
Options tomography_arguments(Node& given);

/// FIRST:END:STEP as in Python, or one number, among `count` of that `noun`.
Rows read_selection(const Field& field, int count, std::string_view noun);
Form selection_form();
/// "3,10:14"
std::string as_runs(const std::set<int>& numbers);

std::string slice_name_of(SliceQuantity quantity);
/// "1/cm", "1/px", or empty.
std::string slice_unit_of(SliceQuantity quantity);

}  // namespace phaseline::app
