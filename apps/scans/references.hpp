// The flats and darks that a user gives, as files or as constants.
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

}  // namespace phaseline::app
