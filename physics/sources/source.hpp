#pragma once

#include "core/image.hpp"
#include "physics/sources/tube.hpp"
#include "physics/sources/undulator.hpp"

namespace phaseline {

/// A bending magnet, or with several poles a wiggler.
struct Magnet {
  Energy electron_energy;
  Current current;
  MagneticField field;
  int poles = 1;

  [[nodiscard]] Energy critical_energy() const;
  /// 1/γ
  [[nodiscard]] Angle opening_angle() const;
  /// Schwinger's formula, both polarisations: photons/s/rad²/0.1% bandwidth, above the orbit's plane.
  [[nodiscard]] double angular_flux(Energy energy, Angle elevation) const;
  /// On the axis, in photons/s/m² at `distance`, for lines from `lowest` to `highest`, each `step` wide.
  [[nodiscard]] Spectrum spectrum(Length distance, Energy lowest, Energy highest, Energy step) const;
};

/// A Gaussian of the given full width at half maximum, with one photon in all.
Spectrum gaussian_band(Energy centre, Energy fwhm);

/// A filter, a window or a path through air. It fills the beam, so it only attenuates.
struct Absorber {
  Material material;
  Length thickness;

  [[nodiscard]] double transmission(Energy energy) const;
};

/// How the beam changes from frame to frame, flats included. It moves the profile, not the image.
struct Drift {
  Lengths per_frame = {};
  /// Standard deviations, independent from frame to frame.
  Lengths jitter = {};
  double intensity_jitter = 0;

  [[nodiscard]] bool moves() const {
    return per_frame.x.value() != 0 || per_frame.y.value() != 0 || jitter.x.value() != 0 ||
           jitter.y.value() != 0;
  }
};

/// The brightness across a source, as seen along the beam and centred on the axis. Each pixel is uniform.
struct SpotMap {
  /// One float64 frame on the host, in any unit.
  Image brightness;
  Lengths pixel_size;
};

struct Source {
  /// On the axis at the sample, before the filters.
  Spectrum spectrum;
  /// True if the spectrum is in photons/s/m², and not just relative.
  bool absolute = false;
  /// Gives each energy its vertical profile.
  std::optional<Magnet> magnet = {};
  std::vector<Absorber> filters = {};

  /// To the sample. Absent for a plane wave.
  std::optional<Length> distance = {};
  /// False keeps only the flux and the blur of that distance.
  bool cone = true;
  /// Full widths at half maximum: of the source, and of a Gaussian beam at the sample (zero if uniform).
  Lengths size = {};
  Lengths profile = {};
  Drift drift = {};
  /// In place of the Gaussian of `size`.
  std::optional<SpotMap> spot = {};
  /// What the spectrum came from, if it is one of these.
  std::optional<Tube> tube = {};
  std::optional<Undulator> undulator = {};

  /// `size`, or that of a Gaussian whose RMS distance from the axis is the spot's.
  [[nodiscard]] Lengths fwhm() const;
  [[nodiscard]] std::optional<Length> cone_distance() const { return cone ? distance : std::nullopt; }
  [[nodiscard]] bool is_uniform() const {
    return !magnet && profile.x.value() == 0 && profile.y.value() == 0;
  }
  [[nodiscard]] Spectrum filtered_spectrum() const;
};

}  // namespace phaseline
