#pragma once

#include "physics/sources/spectrum.hpp"

namespace phaseline {

/// An X-ray tube with a thick reflection anode and no window, on its central ray.
struct Tube {
  /// The name or the symbol of an element.
  std::string anode;
  Voltage voltage;
  Current current;
  /// Between the anode's surface and the central ray. The electrons run at right angles to that ray.
  Angle anode_angle = 12.0 * units::deg;

  /// In photons/s/m² at `distance`, in bins of 0.5 keV from 1 keV up. A bin holds its characteristic lines,
  /// and lies at the mean energy of its photons. Throws InputError for a tube that the model cannot give.
  [[nodiscard]] Spectrum spectrum(Length distance) const;
  /// Says so if the model has not been checked for this anode and voltage.
  [[nodiscard]] std::vector<std::string> advice() const;
};

}  // namespace phaseline
