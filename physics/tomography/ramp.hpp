// The first step of either method: from projections to their weighted and filtered spectra.
#pragma once

#include "core/fourier/line_tables.hpp"
#include "physics/tomography/geometry.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline {

/// In cycles a pixel. It stays short of Nyquist's, so that the gridding kernel never wraps around its grid.
inline constexpr double highest_frequency = 0.49;

class Ramp {
 public:
  /// The phases of the spectra refer to the column `origin`. With an `oversampling`, the response also undoes
  /// the blur of a linear interpolation between the samples of a line that is at least that many times as
  /// long.
  Ramp(Backend& backend, const ScanGeometry& geometry, RampFilter filter, double origin,
       int oversampling = 0);

  /// The period of a padded row.
  [[nodiscard]] int length() const { return lines_.length(); }
  [[nodiscard]] int frequencies() const { return frequencies_; }
  /// Of the spectra of one row, at one angle.
  [[nodiscard]] int floats_per_row() const { return 2 * frequencies_; }

  /// Filters `rows` rows of some angles, of which `projections` begins with `first_angle`, into `storage`.
  kernels::RowSpectra run(Backend& queue, kernels::Planes<const float> projections, int rows, int first_angle,
                          int angles, const Image& storage) const;

 private:
  int width_;
  LineTables lines_;
  int frequencies_;
  int wrap_;
  Image weights_;
  Image response_;
};

}  // namespace phaseline
