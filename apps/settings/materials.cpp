#include "apps/settings/sections.hpp"

#include "apps/settings/tables.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

struct MaterialDefinition {
  std::optional<std::string> formula;
  std::optional<Density> density;
  std::optional<double> delta;
  std::optional<double> beta;
  std::optional<Energy> energy_unit;

  Options options() {
    return {{"formula", formula, text(), "With a density: C5H8O2"},
            {"name", text().form, nullptr, "A common name, an element or a NIST compound"},
            {"density", density, quantity<Density>(positive), "For a formula, or in place of a name's own"},
            {"delta", delta, number(), "With beta, at one energy"},
            {"beta", beta, number(), "With delta"},
            {"table", path_form(), nullptr, "A file of energy, delta and beta"},
            {"energy_unit", energy_unit, unit<Energy>(), "Of the table, if its header does not say"}};
  }
};

Form material_form() {
  static const Form form = named("material", either({text().form, map_form(MaterialDefinition().options())}));
  return form;
}

std::vector<Field> definitions_in(const Field& section) {
  if (section && !section.is_map())
    section.fail("expected names and their materials, such as 'plastic: PMMA'");
  return section.entries();
}

Material define(const Field& field, std::optional<Density> density) {
  if (!field.is_map()) {
    const std::string& name = field.text();
    return field.explain([&] { return Material::named(name, density); });
  }
  MaterialDefinition given;
  read_options(field, given.options());
  field.allow_one_of({"formula", "name", "delta", "table"});
  field.allow_one_of({"formula", "name", "beta", "table"});
  if (!density) density = given.density;
  if (given.formula) {
    if (!density) field.fail("a formula needs a density, such as 'density: 1.19 g/cm3'");
    return field["formula"].explain([&] { return Material::from_formula(*given.formula, *density); });
  }
  if (field["name"]) return define(field["name"], density);
  if (density) field.fail("a density goes with a formula or a name, not with optical constants");
  if (field["table"]) return read_material_table(field["table"], field);
  if (!given.delta || !given.beta) field[given.delta ? "beta" : "delta"].fail("is missing");
  return field.explain([&] { return Material::from_constants({*given.delta, *given.beta}); });
}

Material look_up(const Field& reference, std::optional<Density> density) {
  if (reference.is_map()) return define(reference, density);
  Words names;
  for (const Field& definition : definitions_in(reference.root()["materials"])) {
    if (definition.node().key == reference.text()) return define(definition, density);
    names.push_back(definition.node().key);
  }
  try {
    return define(reference, density);
  } catch (const InputError& error) {
    if (names.empty()) throw;
    throw InputError(error.what(), "; the file defines ", join(names, ", "));
  }
}

}  // namespace

Type<Material> material(std::optional<Density> density) {
  return {material_form(), [density](const Field& reference) { return look_up(reference, density); }};
}

Option material_definitions() {
  const auto check = [](const Field& section) {
    for (const Field& definition : definitions_in(section)) {
      define(definition, {});
      if (definition.is_map() && definition["table"]) definition["table"].input_file();
    }
  };
  return {"materials", dictionary_form(material_form()), check, "Names for materials"};
}

Options absorber_options(Absorber& absorber) {
  return {{"material", absorber.material, material(), "What it is made of", required},
          {"thickness", absorber.thickness, quantity<Length>(positive), "Along the beam", required}};
}

Absorber no_absorber() { return {Material::from_constants({}), {}}; }

}  // namespace phaseline::app
