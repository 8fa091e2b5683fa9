// What a careful scientist does to flats and darks before dividing by them. docs/retrieval.md gives the
// rules.
#pragma once

#include "core/frames.hpp"
#include "physics/correction/corrections.hpp"

namespace phaseline {

struct ReviewOptions {
  /// Scale by the exposure time and the beam monitor.
  bool normalize = true;
  /// Leave out a flat or dark that disagrees with its fellows.
  bool screen = true;
  /// True if the flats are meant to differ, as the steps of a pattern do.
  bool flats_are_stepped = false;
};

struct ReviewedScan {
  /// Its flats are as if taken with the first projection's beam, and over the projections' darks.
  Scan scan;
  /// All that was changed; empty if the scan is as it came.
  std::vector<std::string> changes;
  std::vector<std::string> warnings;
};

/// `flat_darks` may be null.
ReviewedScan review(Scan scan, const SharedSource& flat_darks, ReviewOptions options, Average average,
                    int threads);

}  // namespace phaseline
