// Typed physical quantities: a length passed as an energy does not compile.
#pragma once

#include <boost/units/quantity.hpp>
#include <boost/units/systems/si/absorbed_dose.hpp>
#include <boost/units/systems/si/current.hpp>
#include <boost/units/systems/si/electric_potential.hpp>
#include <boost/units/systems/si/energy.hpp>
#include <boost/units/systems/si/length.hpp>
#include <boost/units/systems/si/magnetic_flux_density.hpp>
#include <boost/units/systems/si/mass_density.hpp>
#include <boost/units/systems/si/plane_angle.hpp>
#include <boost/units/systems/si/time.hpp>
#include <boost/units/systems/si/wavenumber.hpp>
#include <numbers>
#include <string>
#include <string_view>

namespace phaseline {

using Length = boost::units::quantity<boost::units::si::length>;
using InverseLength = boost::units::quantity<boost::units::si::wavenumber>;
using Energy = boost::units::quantity<boost::units::si::energy>;
using Angle = boost::units::quantity<boost::units::si::plane_angle>;
using Time = boost::units::quantity<boost::units::si::time>;
using Current = boost::units::quantity<boost::units::si::current>;
using Voltage = boost::units::quantity<boost::units::si::electric_potential>;
using MagneticField = boost::units::quantity<boost::units::si::magnetic_flux_density>;
using Density = boost::units::quantity<boost::units::si::mass_density>;
using AbsorbedDose = boost::units::quantity<boost::units::si::absorbed_dose>;

/// Multiply to make a quantity, `15.0 * units::keV`; `in(energy, units::keV)` gives the number back.
namespace units {
inline constexpr Length m = Length::from_value(1);
inline constexpr Length cm = Length::from_value(1e-2);
inline constexpr Length mm = Length::from_value(1e-3);
inline constexpr Length um = Length::from_value(1e-6);
inline constexpr Length nm = Length::from_value(1e-9);
inline constexpr Energy eV = Energy::from_value(1.602176634e-19);
inline constexpr Energy keV = Energy::from_value(1.602176634e-16);
inline constexpr Energy GeV = Energy::from_value(1.602176634e-10);
inline constexpr Time s = Time::from_value(1);
inline constexpr Current ampere = Current::from_value(1);
inline constexpr Voltage kV = Voltage::from_value(1e3);
inline constexpr MagneticField tesla = MagneticField::from_value(1);
inline constexpr Angle rad = Angle::from_value(1);
inline constexpr Angle deg = Angle::from_value(std::numbers::pi / 180);
inline constexpr Density g_per_cm3 = Density::from_value(1000);
inline constexpr AbsorbedDose gray = AbsorbedDose::from_value(1);
}  // namespace units

template <class Quantity>
constexpr double in(Quantity quantity, Quantity unit) {
  return quantity.value() / unit.value();
}

/// Planck's constant times the speed of light, in keV m. Boost's own constants predate the 2019 SI.
inline constexpr double hc_kev_m = 1.239841984e-9;

inline Length wavelength_of(Energy energy) { return hc_kev_m / in(energy, units::keV) * units::m; }
inline Energy energy_of(Length wavelength) { return hc_kev_m / wavelength.value() * units::keV; }

/// A size along x and along y.
struct Lengths {
  Length x;
  Length y;
};

/// x runs along columns, y along rows, z along the beam.
struct Point {
  Length x;
  Length y;
  Length z;
};

/// Reads "15keV", "0.65 µm", "1.19 g/cm3" or "180 deg". Throws InputError, with an example, on anything else.
template <class Quantity>
Quantity parse_quantity(std::string_view text);

/// Reads a unit on its own: "um", "keV".
template <class Quantity>
Quantity parse_unit(std::string_view text);

/// The quantity in the unit that suits its size: "650 nm".
std::string to_text(Length length, int digits = 6);
std::string to_text(Energy energy, int digits = 6);

}  // namespace phaseline
