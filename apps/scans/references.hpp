// What a user gives beside the projections: flats and darks, as files or as constants, and angles.
#pragma once

#include "apps/scans/inputs.hpp"
#include "apps/settings/field.hpp"

namespace phaseline::app {

struct References {
  /// Null if the key is not given.
  SharedSource frames;
  /// What a job records of them.
  io::Parameters record = {};
  std::vector<Path> files = {};
  /// Those of the files that hold nothing else, and so are no projections.
  std::vector<Path> plain_files = {};
  Words notes = {};
};

/// What `flats`, `flats_after`, `darks` or `flat_darks` names for one of several distances. A scan with such
/// frames of its own gives those.
References open_references(const Field& field, std::size_t distance, std::size_t distances,
                           const io::Opening& opening);

/// From a list, a file or a range; empty for the path of a dataset, which the input reads.
/// With several `steps`, there may be one for each series of them, and a range is divided among the series.
std::vector<double> given_angles(const Field& field, int frames, int steps = 1);

}  // namespace phaseline::app
