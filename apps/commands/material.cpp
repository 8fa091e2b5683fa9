#include "physics/materials/material.hpp"

#include "apps/commands/command.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

/// The optical constants of a material at one energy.
class MaterialLookup final : public Command {
 public:
  Options options() override {
    return {Option("name", name_, text(), "A common name, element, NIST compound or formula", required)
                .spelt("NAME"),
            {"energy", energy_, quantity<Energy>(positive), "Photon energy: 15keV", required},
            {"density", density_, quantity<Density>(positive), "Needed for a formula: 1.19g/cm3"}};
  }

  Summary run(Job& /*job*/) override {
    const Material material = Material::named(name_, density_);
    const OpticalConstants constants = material.at(energy_);
    const double mu = attenuation_coefficient(constants.beta, energy_).value();
    const double grams = in(material.density().value_or(Density{}), units::g_per_cm3);
    const std::string composition = material.composition();
    Summary summary;
    summary.line("material", name_, composition == name_ ? "" : " (" + composition + ")", ", ", grams,
                 " g/cm3");
    summary.line("energy", to_text(energy_), ", wavelength ", to_text(wavelength_of(energy_)));
    summary.line("delta", constants.delta);
    summary.line("beta", constants.beta);
    summary.line("delta/beta", constants.delta / constants.beta);
    summary.line("mu", mu, " /m, attenuation length ", to_text(1 / mu * units::m));
    summary.add({{"material", name_},
                 {"composition", composition},
                 {"density_g_cm3", grams},
                 {"energy_kev", in(energy_, units::keV)},
                 {"wavelength_m", wavelength_of(energy_).value()},
                 {"delta", constants.delta},
                 {"beta", constants.beta},
                 {"delta_beta", constants.delta / constants.beta},
                 {"mu_per_m", mu}});
    return summary;
  }

 private:
  std::string name_;
  Energy energy_;
  std::optional<Density> density_;
};

}  // namespace

CommandKind commands::material() {
  return {.name = "material",
          .purpose = "Delta, beta and mu of a material",
          .example = "PMMA --energy 15keV",
          .make = make<MaterialLookup>,
          .role = CommandKind::Role::answer,
          .heeded = Words{}};
}

}  // namespace phaseline::app
