// The constants of radiation by electrons, in SI units (CODATA 2018).
#pragma once

#include "core/units.hpp"

namespace phaseline {

inline constexpr double electron_charge = 1.602176634e-19;
inline constexpr double electron_mass = 9.1093837015e-31;
inline constexpr double speed_of_light = 299792458;
inline constexpr double reduced_planck = 1.054571817e-34;
inline constexpr double fine_structure = 7.2973525693e-3;

inline double lorentz_factor(Energy electron) {
  return electron.value() / (electron_mass * speed_of_light * speed_of_light);
}

}  // namespace phaseline
