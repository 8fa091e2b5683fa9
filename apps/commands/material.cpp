#include "physics/materials/material.hpp"

#include "apps/commands/command.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

Summary describe_material(const std::string& name, const Material& material, Energy energy) {
  const OpticalConstants constants = material.at(energy);
  const double mu = attenuation_coefficient(constants.beta, energy).value();
  const double grams = in(material.density().value_or(Density{}), units::g_per_cm3);
  Summary summary;
  summary.line("material", name, material.composition() == name ? "" : " (" + material.composition() + ")",
               ", ", grams, " g/cm3");
  summary.line("energy", energy, ", wavelength ", wavelength_of(energy));
  summary.line("delta", format_number(constants.delta));
  summary.line("beta", format_number(constants.beta));
  summary.line("delta/beta", format_number(constants.delta / constants.beta));
  summary.line("mu", mu, " /m, attenuation length ", 1 / mu * units::m);
  summary.add({{"material", name},
               {"composition", material.composition()},
               {"density_g_cm3", grams},
               {"energy_kev", in(energy, units::keV)},
               {"wavelength_m", wavelength_of(energy).value()},
               {"delta", constants.delta},
               {"beta", constants.beta},
               {"delta_beta", constants.delta / constants.beta},
               {"mu_per_m", mu}});
  return summary;
}

class MaterialLookup final : public Command {
 public:
  Options options() override {
    return {Option("name", name_, text(), "A common name, element, NIST compound or formula", required)
                .spelt("NAME"),
            {"energy", energy_, quantity<Energy>(positive), "Photon energy: 15keV", required},
            {"density", density_, quantity<Density>(positive), "Needed for a formula: 1.19g/cm3"}};
  }

  Summary run(Job& /*job*/) override {
    return describe_material(name_, Material::named(name_, density_), energy_);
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
