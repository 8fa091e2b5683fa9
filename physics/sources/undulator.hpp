#pragma once

#include "physics/sources/spectrum.hpp"

namespace phaseline {

/// A planar undulator, on its axis and in the far field, for electrons with no emittance or energy spread:
/// Kim, AIP Conf. Proc. 184, 565 (1989).
struct Undulator {
  Energy electron_energy;
  Current current;
  Length period;
  int periods = 1;
  /// The deflection parameter K.
  double k = 1;
  /// The only one that a monochromator lets through. By default all count.
  std::optional<int> harmonic = {};

  /// The odd ones that carry flux, within the tables of the materials. Even ones are dark on the axis.
  [[nodiscard]] std::vector<int> harmonics() const;
  [[nodiscard]] Energy energy_of_harmonic(int n) const;
  /// At its peak, in photons/s/rad²/0.1% bandwidth.
  [[nodiscard]] double angular_flux(int n) const;
  /// The FWHM over the energy.
  [[nodiscard]] double relative_width(int n) const;
  /// The standard deviation of the angles within a harmonic's central cone, √(λ/2L).
  [[nodiscard]] Angle opening_angle(Energy energy) const;
  /// In photons/s/m² at `distance`. Throws InputError if it has no harmonic.
  [[nodiscard]] Spectrum spectrum(Length distance) const;
};

}  // namespace phaseline
