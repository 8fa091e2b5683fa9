// The beam as the detector sees it: a few energies with their weights, and its brightness in each frame.
#pragma once

#include "physics/simulation/experiment.hpp"

namespace phaseline {

class Beam {
 public:
  /// The reduction of the spectrum keeps `more` as well.
  explicit Beam(const Experiment& experiment, const Probes& more = {});

  /// Weighted by the signal that each gives, and summing to 1.
  [[nodiscard]] const Spectrum& lines() const { return lines_; }
  /// The bound on the error from reducing the spectrum to those lines, as a share of the empty beam.
  [[nodiscard]] double reduction_error() const { return reduction_error_; }
  /// The photons that reach a pixel on the axis in one frame, and their quanta. Both are 1 with no counting.
  [[nodiscard]] double photons() const { return photons_; }
  [[nodiscard]] double quanta() const { return quanta_; }
  /// Those of the photons that the detector registers.
  [[nodiscard]] double detected_photons() const { return detected_photons_; }

  struct State {
    /// Where its centre is at the sample.
    Lengths centre;
    double brightness = 1;
  };

  /// `tick` counts flats and then projections.
  [[nodiscard]] State state(int tick) const;

  /// For a magnet: each line's intensity, relative to the axis, at `count` heights from `first` on.
  [[nodiscard]] std::vector<double> vertical_profiles(Length first, Length step, int count) const;

 private:
  Source source_;
  std::uint64_t seed_;
  Spectrum lines_;
  double reduction_error_ = 0;
  double photons_ = 1;
  double quanta_ = 1;
  double detected_photons_ = 1;
};

/// The detector's spectrum: the filtered source's, times the signal that a photon of each energy gives.
Spectrum detected_spectrum(const Source& source, const Detector& detector);

/// The FWHM, at the detector, of the blur that the source's size causes.
Lengths source_blur(const Experiment& experiment);

}  // namespace phaseline
