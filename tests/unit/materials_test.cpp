#include <clocale>

#include "physics/sources/spectrum.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {

static_assert(!std::is_invocable_v<decltype(&wavelength_of), Length>);
static_assert(!std::is_invocable_v<decltype(&wavelength_of), double>);

TEST_CASE("quantities are read as people write them", "[units]") {
  for (const char* text : {"15keV", "15 KeV", "15000 eV", "1.5e4eV", " +15\u00a0kev "})
    CHECK(in(parse_quantity<Energy>(text), keV) == Approx(15));
  for (const char* text : {"0.65 um", "0.65\u00b5m", "0.65 \u03bcm", "650nm", "6.5E-7 m", ".65 microns"})
    CHECK(in(parse_quantity<Length>(text), um) == Approx(0.65));
  for (const char* text : {"1.19 g/cm3", "1.19g/cm^3", "1.19 g/cm\u00b3", "1190 kg/m3"})
    CHECK(in(parse_quantity<Density>(text), units::g_per_cm3) == Approx(1.19));
  CHECK(parse_quantity<Angle>("180 deg").value() == Approx(pi));
  CHECK(wavelength_of(15.0 * keV).value() * 1e11 == Approx(8.265613227).epsilon(1e-9));
  CHECK_REFUSED(parse_quantity<Energy>("15"), "has no unit; write an energy such as 15 keV");
  CHECK_REFUSED(parse_quantity<Energy>("15 um"), "is not an energy");
  CHECK_REFUSED(parse_quantity<Energy>("15 meV"), "is not an energy");
  CHECK_REFUSED(parse_quantity<Energy>("nan keV"), "finite");
  CHECK_REFUSED(parse_quantity<Length>("0,65 um"), "decimal point");
}

TEST_CASE("optical constants match the tables of NIST and the free-electron limit", "[materials]") {
  const auto cm2_per_gram = [](const char* name, double kev) {
    const Material material = Material::named(name);
    return attenuation_coefficient(material.at(kev * keV).beta, kev * keV).value() / 100 /
           in(material.density().value_or(Density{}), units::g_per_cm3);
  };
  CHECK(cm2_per_gram("water", 20) == Approx(0.8096).epsilon(2e-3));
  CHECK(cm2_per_gram("PMMA", 15) == Approx(1.101).epsilon(2e-3));
  CHECK(cm2_per_gram("Al", 30) == Approx(1.128).epsilon(2e-3));
  CHECK(cm2_per_gram("air", 10) == Approx(5.120).epsilon(3e-3));
  // δ = rₑλ²nₑ/2π, with 3.343e29 electrons in a cubic metre of water.
  CHECK(1e7 * Material::named("water").at(50.0 * keV).delta ==
        Approx(1e7 * 2.81794e-15 * std::pow(2.479684e-11, 2) * 3.343e29 / (2 * pi)).epsilon(2e-3));
}

TEST_CASE("a material goes by its common name, element, NIST name or formula", "[materials]") {
  const auto delta = [](const Material& material) { return 1e6 * material.at(15.0 * keV).delta; };
  const double pmma = delta(Material::from_formula("C5H8O2", 1.19 * units::g_per_cm3));
  CHECK(delta(Material::named("pmma")) == Approx(pmma));
  CHECK(delta(Material::named("Polymethyl Methacralate (Lucite, Perspex)")) ==
        Approx(pmma).epsilon(3e-4));  // NIST has other atomic weights.
  CHECK(delta(Material::named("PMMA", 2.38 * units::g_per_cm3)) == Approx(2 * pmma));
  CHECK(delta(Material::named("aluminum")) == delta(Material::named("Al")));
  CHECK(Material::named("tungsten").composition() == "W");
  CHECK(Material::named("uranium").composition() == "U");
  for (const char* name : {"Kapton", "PTFE", "LuAG", "YAG", "bone", "diamond", "hydroxyapatite"})
    CHECK(delta(Material::named(name)) > 1);
  CHECK(Material::named("Al").at(parse_quantity<Energy>("100 eV")).beta > 0);
  CHECK_REFUSED(Material::named("watr"), "did you mean 'water'");
  CHECK_REFUSED(Material::named("SiO2"), "needs a density");
  CHECK_REFUSED(Material::named("water", Density{}), "density must lie between");
  CHECK_REFUSED(Material::named("water").at(900.0 * keV), "0.1 to 800 keV");
  CHECK_REFUSED(Material::named("water").at(std::nan("") * keV), "0.1 to 800 keV");
}

TEST_CASE("looking up a formula leaves the locale alone", "[materials]") {
  if (std::setlocale(LC_NUMERIC, "C.UTF-8") == nullptr) {
    WARN("skipped: there is no locale C.UTF-8");
    return;
  }
  Material::named("PMMA");
  CHECK(std::string(std::setlocale(LC_NUMERIC, nullptr)) == "C.UTF-8");
  std::setlocale(LC_NUMERIC, "C");
}

TEST_CASE("a table is not interpolated across an absorption edge", "[materials][pitfall]") {
  // Molybdenum's K edge is at 20.0 keV, in the middle of a step of this table.
  const Material molybdenum = Material::named("Mo");
  std::vector<TabulatedConstants> rows(10);
  for (int step = 0; step < 10; ++step)
    rows[step] = {(15.5 + step) * keV, molybdenum.at((15.5 + step) * keV)};
  const Material table = Material::from_table(rows);
  for (const double kev : {16.0, 19.2, 19.6, 19.95, 20.05, 20.4, 21.0, 24.5}) {
    CAPTURE(kev);
    CHECK(table.at(kev * keV).beta / molybdenum.at(kev * keV).beta == Approx(1).epsilon(0.02));
  }
  CHECK_REFUSED(table.at(30.0 * keV), "does not reach 30 keV");
}

TEST_CASE("beam hardening is inverted", "[materials]") {
  const Spectrum spectrum{{10.0 * keV, 1}, {20.0 * keV, 2}, {40.0 * keV, 1}};
  const Material aluminium = Material::named("Al");
  const EffectiveBeam beam = effective_beam(spectrum, aluminium);
  for (const double millimetres : {0.01, 1.0, 30.0}) {
    double transmission = 0;
    for (const Line& line : spectrum)
      transmission +=
          line.photons / 4 * Absorber{aluminium, millimetres * units::mm}.transmission(line.energy);
    CHECK(1e3 * linear_attenuation(beam.hardening, -std::log(transmission)) /
              attenuation_coefficient(beam.constants.beta, beam.energy).value() ==
          Approx(millimetres).epsilon(1e-9));
  }
}

}  // namespace phaseline::test
