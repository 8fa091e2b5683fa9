#include "apps/settings/named_data.hpp"
#include "apps/settings/sections.hpp"

#include "apps/settings/tables.hpp"
#include "apps/settings/types.hpp"

namespace phaseline::app {
namespace {

struct Microstructure {
  Length diameter;
  double volume_fraction = 0;

  Options options() {
    return {{"material", text().form, nullptr, "The name of what the spheres are made of", required},
            {"diameter", diameter, quantity<Length>(positive), "Of a sphere", required},
            {"volume_fraction", volume_fraction, number({0, 0.74, true}), "That they fill", required}};
  }
};

struct MaterialDefinition {
  std::optional<Microstructure> microstructure;
  std::optional<std::string> formula;
  std::optional<Density> density;
  std::optional<double> delta;
  std::optional<double> beta;
  std::optional<Energy> energy_unit;

  Options options() {
    const Form shares =
        dictionary_form(either({number({0, 1}).form, {.kind = Form::Kind::text, .pattern = "%"}}));
    return {{"formula", formula, text(), "With a density: C5H8O2"},
            {"name", text().form, nullptr, "A common name, an element or a NIST compound"},
            {"density", density, quantity<Density>(positive),
             "For a formula, or in place of a name's or a mixture's own"},
            {"by_mass", shares, nullptr, "A mixture: {water: 70 %, ethanol: 30 %}"},
            {"by_volume", shares, nullptr, "Likewise, by the volumes that are mixed"},
            {"delta", delta, number(), "With beta, at one energy"},
            {"beta", beta, number(), "With delta"},
            {"table", path_form(), nullptr, "A file of energy, delta and beta"},
            {"energy_unit", energy_unit, unit<Energy>(), "Of the table, if its header does not say"},
            {"microstructure", microstructure, map_of<Microstructure>(&Microstructure::options),
             "Unresolved spheres within it, which give dark field; alone, they lie in vacuum"}};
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

/// `within` are the mixtures that are being defined, from the outside in.
Material define(const Field& field, std::optional<Density> density, const Words& within = {});

double share_in(const Field& field) {
  const std::string_view written = trim(field.text());
  const bool is_percent = written.ends_with('%');
  const auto value = to_number(is_percent ? written.substr(0, written.size() - 1) : written);
  if (!value) field.fail(quote(written), " is not a share, such as 0.3 or 30 %");
  return is_percent ? *value / 100 : *value;
}

/// `has_own_density` allows an ingredient that is a bare formula, whose density then cancels.
Material ingredient_named(const Field& entry, const std::string& name, bool has_own_density, Words within) {
  if (std::ranges::count(within, name) > 0) entry.fail("this mixture contains itself");
  within.push_back(name);
  for (const Field& definition : definitions_in(entry.root()["materials"])) {
    if (definition.node().key == name) return define(definition, {}, within);
  }
  return entry.explain([&] {
    return Material::named(name, has_own_density ? std::optional(units::g_per_cm3) : std::nullopt);
  });
}

Material mix(const Field& list, Material::Shares shares, std::optional<Density> density,
             const Words& within) {
  if (!list.is_map()) list.fail("expected materials and their shares, such as {water: 70 %, ethanol: 30 %}");
  std::vector<Material::Ingredient> ingredients;
  for (const Field& entry : list.entries())
    ingredients.push_back(
        {ingredient_named(entry, entry.node().key, density && shares == Material::Shares::by_mass, within),
         share_in(entry)});
  return list.explain([&] { return Material::mixture(ingredients, shares, density); });
}

/// Without any microstructure.
Material define_bulk(const Field& field, const MaterialDefinition& given, std::optional<Density> density,
                     const Words& within) {
  field.allow_one_of({"formula", "name", "by_mass", "by_volume", "delta", "table"});
  field.allow_one_of({"formula", "name", "by_mass", "by_volume", "beta", "table"});
  if (!density) density = given.density;
  if (given.formula) {
    if (!density) field.fail("a formula needs a density, such as 'density: 1.19 g/cm3'");
    return field["formula"].explain([&] { return Material::from_formula(*given.formula, *density); });
  }
  if (field["name"]) return define(field["name"], density, within);
  if (field["by_mass"]) return mix(field["by_mass"], Material::Shares::by_mass, density, within);
  if (field["by_volume"]) return mix(field["by_volume"], Material::Shares::by_volume, density, within);
  if (density) field.fail("a density goes with a formula, a name or a mixture, not with optical constants");
  if (field["table"]) return read_material_table(field["table"], field);
  if (!given.delta || !given.beta) field[given.delta ? "beta" : "delta"].fail("is missing");
  return field.explain([&] { return Material::from_constants({*given.delta, *given.beta}); });
}

Material define(const Field& field, std::optional<Density> density, const Words& within) {
  if (!field.is_map()) {
    const std::string& name = field.text();
    return field.explain([&] { return Material::named(name, density); });
  }
  MaterialDefinition given;
  read_options(field, given.options());
  if (!given.microstructure) return define_bulk(field, given, density, within);
  const Field name = field["microstructure"]["material"];
  const bool has_host = std::ranges::count_if(field.node().children, &Node::has_value) > 1;
  return Material::suspension(
      ingredient_named(name, name.text(), false, within), given.microstructure->diameter,
      given.microstructure->volume_fraction,
      has_host ? std::optional(define_bulk(field, given, density, within)) : std::nullopt);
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
      if (definition.is_map() && definition["table"]) note_file(definition["table"]);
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
