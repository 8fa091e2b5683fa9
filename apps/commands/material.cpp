#include "physics/materials/material.hpp"

#include "apps/commands/command.hpp"
#include "apps/settings/types.hpp"
#include "physics/materials/names.hpp"

namespace phaseline::app {
namespace {

/// The optical constants of a material at one energy.
class MaterialLookup final : public Command {
 public:
  Options options() override {
    return {Option("name", name_, text(),
                   "A common name, element, NIST compound or formula; with no energy, words to search for",
                   required)
                .spelt("NAME"),
            {"energy", energy_, quantity<Energy>(positive), "Photon energy: 15keV"},
            {"density", density_, quantity<Density>(positive), "Needed for a formula: 1.19g/cm3"}};
  }

  Summary run(Job& /*job*/) override { return energy_ ? constants_at(*energy_) : search(); }

 private:
  [[nodiscard]] Summary search() const {
    Words names = search_materials(name_);
    if (names.empty())
      names = {name_};  // A formula or a symbol; for anything else, the error suggests a name.
    Summary summary;
    for (const std::string& name : names) {
      const Material material = Material::named(name, density_);
      const double grams = in(material.density().value_or(Density{}), units::g_per_cm3);
      summary.line("material", name,
                   material.composition() == name ? "" : " (" + material.composition() + ")", ", ", grams,
                   " g/cm3");
      summary["matches"].push_back(
          {{"material", name}, {"composition", material.composition()}, {"density_g_cm3", grams}});
    }
    summary.line("next", "--energy 20keV gives delta, beta and mu");
    return summary;
  }

  [[nodiscard]] Summary constants_at(Energy energy) const {
    const Material material = Material::named(name_, density_);
    const OpticalConstants constants = material.at(energy);
    const double mu = attenuation_coefficient(constants.beta, energy).value();
    const double grams = in(material.density().value_or(Density{}), units::g_per_cm3);
    const std::string composition = material.composition();
    Summary summary;
    summary.line("material", name_, composition == name_ ? "" : " (" + composition + ")", ", ", grams,
                 " g/cm3");
    summary.line("energy", to_text(energy), ", wavelength ", to_text(wavelength_of(energy)));
    summary.line("delta", constants.delta);
    summary.line("beta", constants.beta);
    summary.line("delta/beta", constants.delta / constants.beta);
    summary.line("mu", mu, " /m, attenuation length ", to_text(1 / mu * units::m));
    summary.add({{"material", name_},
                 {"composition", composition},
                 {"density_g_cm3", grams},
                 {"energy_kev", in(energy, units::keV)},
                 {"wavelength_m", wavelength_of(energy).value()},
                 {"delta", constants.delta},
                 {"beta", constants.beta},
                 {"delta_beta", constants.delta / constants.beta},
                 {"mu_per_m", mu}});
    return summary;
  }

  std::string name_;
  std::optional<Energy> energy_;
  std::optional<Density> density_;
};

}  // namespace

CommandKind commands::material() {
  return {.name = "material",
          .purpose = "Delta, beta and mu of a material, or a search for its name",
          .example = "PMMA --energy 15keV",
          .make = make<MaterialLookup>,
          .role = CommandKind::Role::answer,
          .heeded = Words{}};
}

}  // namespace phaseline::app
