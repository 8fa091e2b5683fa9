#include <core/units.hpp>

#include "record.hpp"

using namespace phaseline;

void use_units() {
  using namespace units;
  record_all("units", m, cm, mm, um, nm, eV, keV, GeV, s, ampere, tesla, rad, deg, g_per_cm3, hc_kev_m);
  const InverseLength wavenumber = 1.0 / wavelength_of(15.0 * keV);
  record_all("conversions", wavenumber, in(energy_of(0.1 * nm), keV), parse_unit<Length>("um"),
             parse_unit<Energy>("eV"));
  record_all("parsed", parse_quantity<Length>("0.65 µm"), parse_quantity<Energy>("15keV"),
             parse_quantity<Angle>("180 deg"), parse_quantity<Time>("50 ms"),
             parse_quantity<Current>("200 mA"), parse_quantity<MagneticField>("1.5 T"),
             parse_quantity<Density>("1.19 g/cm3"));
  CHECK_THROWS(std::runtime_error, parse_quantity<Length>("15 keV"))
  CHECK(to_text(0.65 * um) == "650 nm" && to_text(1.2345 * mm, 2) == "1.2 mm");
  CHECK(to_text(12.3456789 * keV) == "12.3457 keV" && to_text(12.34 * keV, 3) == "12.3 keV");
  const Lengths pixel{um, nm};
  MEMBERS(Lengths, pixel, x, y);
}
