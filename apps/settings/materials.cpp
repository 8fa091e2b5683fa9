#include "apps/settings/materials.hpp"

#include "apps/settings/tables.hpp"

namespace phaseline::app {
namespace {

std::vector<Field> definitions_in(const Field& section) {
  if (section && !section.is_map())
    section.fail("expected names and their materials, such as 'plastic: PMMA'");
  return section.entries();
}

Material define(const Field& definition, std::optional<Density> density) {
  if (!definition.is_map()) {
    const std::string& name = definition.text();
    return definition.explain([&] { return Material::named(name, density); });
  }
  definition.allow({"formula", "name", "density", "delta", "beta", "table", "energy_unit"});
  definition.allow_one_of({"formula", "name", "delta", "table"});
  definition.allow_one_of({"formula", "name", "beta", "table"});
  if (!density && definition["density"]) density = definition["density"].positive<Density>();
  if (const Field formula = definition["formula"]) {
    const std::string& text = formula.text();
    if (!density) definition.fail("a formula needs a density, such as 'density: 1.19 g/cm3'");
    return formula.explain([&] { return Material::from_formula(text, *density); });
  }
  if (definition["name"]) return define(definition["name"], density);
  if (density) definition.fail("a density goes with a formula or a name, not with optical constants");
  if (definition["table"]) return read_material_table(definition["table"], definition);
  const OpticalConstants constants{definition["delta"].number(), definition["beta"].number()};
  return definition.explain([&] { return Material::from_constants(constants); });
}

}  // namespace

void check_materials(const Field& definitions, std::vector<Path>& files) {
  for (const Field& definition : definitions_in(definitions)) {
    define(definition, {});
    if (definition.is_map() && definition["table"]) files.push_back(definition["table"].path());
  }
}

Material read_material(const Field& reference, const Field& definitions, std::optional<Density> density) {
  if (reference.is_map()) return define(reference, density);
  Words names;
  for (const Field& definition : definitions_in(definitions)) {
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

}  // namespace phaseline::app
