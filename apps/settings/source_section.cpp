#include <utility>

#include "apps/settings/materials.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/tables.hpp"

namespace phaseline::app {
namespace {

Spectrum read_band(const Field& section) {
  const Field wavelength = section["wavelength"];
  const Energy energy =
      wavelength ? energy_of(wavelength.positive<Length>()) : section["energy"].positive<Energy>();
  const Field bandwidth = section["bandwidth"];
  if (!bandwidth) return {{energy}};
  std::string_view text = trim(bandwidth.text());
  const auto percent = text.ends_with('%') ? to_number(text.substr(0, text.size() - 1)) : std::nullopt;
  if (!percent && to_number(text))
    bandwidth.fail(quote(text), " has no unit; write a full width such as 2 % or 300 eV");
  const Energy width = percent ? Energy(*percent / 100 * energy) : bandwidth.positive<Energy>();
  return bandwidth.explain([&] { return gaussian_band(energy, width); });
}

Spectrum read_table(const Field& field, std::vector<Path>& files) {
  if (field.is_list()) {
    Spectrum lines;
    for (const Field& line : field.entries()) {
      line.allow({"energy", "photons"});
      lines.push_back({line["energy"].positive<Energy>(), line["photons"].or_default("1").positive_number()});
    }
    return lines;
  }
  if (!field.is_map()) {
    const std::string name = std::exchange(field.node().text, "");
    field.node().kind = Node::Kind::null;
    field["file"].set(name);
  }
  field.allow({"file", "energy_unit", "weights"});
  Spectrum spectrum = read_spectrum(field["file"], field);
  files.push_back(field["file"].path());
  return spectrum;
}

void read_magnet(const Field& field, bool is_wiggler, Source& source) {
  Words keys{"electron_energy", "current", "field", "energies"};
  if (is_wiggler) keys.emplace_back("poles");
  field.allow(keys);
  if (!source.distance) field.fail("needs source.distance, which sets its flux");
  const Magnet magnet{field["electron_energy"].positive<Energy>(), field["current"].positive<Current>(),
                      field["field"].positive<MagneticField>(),
                      is_wiggler ? field["poles"].integer(1, 10000) : 1};
  const Field energies = field["energies"];
  energies.allow({"from", "to", "step"});
  // By default all that carries flux and gets through a window.
  const double highest_kev = std::clamp(std::ceil(16 * in(magnet.critical_energy(), units::keV)), 2.0, 800.0);
  const auto lowest = energies["from"].or_default("1 keV").positive<Energy>();
  const auto highest = energies["to"].or_default(concat(highest_kev, " keV")).positive<Energy>();
  const auto step = energies["step"].or_default("0.1 keV").positive<Energy>();
  source.spectrum =
      energies.explain([&] { return magnet.spectrum(*source.distance, lowest, highest, step); });
  source.magnet = magnet;
  source.absolute = true;
}

/// {x: ..., y: ...} of either sign, with zero for what is left out.
Lengths read_vector(const Field& field) {
  field.allow({"x", "y"});
  return {field["x"] ? field["x"].quantity<Length>() : Length{},
          field["y"] ? field["y"].quantity<Length>() : Length{}};
}

Drift read_drift(const Field& field) {
  field.allow({"per_frame", "jitter", "intensity_jitter"});
  return {read_vector(field["per_frame"]), read_vector(field["jitter"]),
          field["intensity_jitter"] ? field["intensity_jitter"].number(0, 1) : 0};
}

}  // namespace

Absorber read_absorber(const Field& field, const Field& materials, Words more_keys) {
  more_keys.insert(more_keys.begin(), {"material", "thickness"});
  field.allow(more_keys);
  return {read_material(field["material"], materials), field["thickness"].positive<Length>()};
}

Source read_source(const Field& section, const Field& materials, std::vector<Path>& files) {
  const Words kinds{"energy", "wavelength", "spectrum", "bending_magnet", "wiggler"};
  Words keys = kinds;
  keys.insert(keys.end(),
              {"bandwidth", "flux", "filters", "distance", "geometry", "size", "profile", "drift"});
  section.allow(keys);
  section.allow_one_of(kinds);
  section.allow_one_of({"spectrum", "bending_magnet", "wiggler", "bandwidth"});
  section.allow_one_of({"bending_magnet", "wiggler", "flux"});
  if (std::ranges::none_of(kinds,
                           [&](const std::string& kind) { return static_cast<bool>(section[kind]); })) {
    section.fail("needs one of ", join(kinds, ", "), ", such as 'energy: 15 keV'");
  }
  Source source;
  if (section["distance"]) source.distance = section["distance"].positive<Length>();
  const Field geometry = section["geometry"];
  if (source.distance || geometry)
    source.cone = geometry.or_default("cone").choice({"parallel", "cone"}) == 1;
  if (geometry && source.cone && !source.distance) geometry.fail("a cone needs source.distance");
  if (section["bending_magnet"] || section["wiggler"]) {
    read_magnet(section[section["wiggler"] ? "wiggler" : "bending_magnet"],
                static_cast<bool>(section["wiggler"]), source);
  } else {
    source.spectrum = section["spectrum"] ? read_table(section["spectrum"], files) : read_band(section);
  }
  if (const Field flux = section["flux"]) {
    std::string_view unit = flux.text();
    const auto value = consume_number(unit);
    const Words spellings{"/s/mm2", "ph/s/mm2", "photons/s/mm2"};
    if (!value || *value <= 0 ||
        std::ranges::count(spellings,
                           replace_all(replace_all(std::string(trim(unit)), "^", ""), "\u00b2", "2")) == 0) {
      flux.fail(quote(flux.text()), " is not a flux, such as 1e12 photons/s/mm2");
    }
    const double scale = *value * 1e6 / total_photons(source.spectrum);
    for (Line& line : source.spectrum) line.photons *= scale;
    source.absolute = true;
  }
  const Field filters = section["filters"];
  for (const Field& filter : filters.is_map() ? std::vector{filters} : filters.entries()) {
    source.filters.push_back(read_absorber(filter, materials));
    if (source.spectrum.size() > 1 && !source.filters.back().material.varies_with_energy())
      filter.fail("delta and beta hold for one energy only");
  }
  if (const Field size = section["size"]) {
    if (!source.distance) size.fail("blurs the image only if source.distance is given");
    source.size = size.lengths();
  }
  if (section["profile"]) source.profile = section["profile"].lengths();
  source.drift = read_drift(section["drift"]);
  return source;
}

}  // namespace phaseline::app
