#include "physics/materials/material.hpp"

#include <xraylib.h>

#include <algorithm>
#include <clocale>
#include <cmath>
#include <mutex>

#include "core/error.hpp"
#include "physics/materials/names.hpp"

namespace phaseline {
namespace {

constexpr double pi = std::numbers::pi;

Density checked(Density density) {
  const double value = in(density, units::g_per_cm3);
  require(value > 0 && value < 100, "a density must lie between 0 and 100 g/cm3, not ", value, " g/cm3");
  return density;
}

OpticalConstants interpolate(const std::vector<TabulatedConstants>& rows, Energy energy) {
  if (!(energy >= rows.front().energy * (1 - 1e-9) && energy <= rows.back().energy * (1 + 1e-9))) {
    throw InputError("the material's table runs from ", to_text(rows.front().energy), " to ",
                     to_text(rows.back().energy), ", and does not reach ", to_text(energy));
  }
  if (rows.size() == 1) return rows[0].constants;
  const auto found =
      std::ranges::upper_bound(rows, energy, {}, &TabulatedConstants::energy) - rows.begin() - 1;
  const auto below = std::clamp<std::ptrdiff_t>(found, 0, std::ssize(rows) - 2);
  const auto along = [&](std::ptrdiff_t row, double OpticalConstants::*part) {
    const double a = rows[row].constants.*part;
    const double b = rows[row + 1].constants.*part;
    const double t =
        std::log(in(energy, rows[row].energy)) / std::log(in(rows[row + 1].energy, rows[row].energy));
    return a > 0 && b > 0 ? a * std::pow(b / a, t) : a + t * (b - a);
  };
  // β falls with energy except at an edge. Within a step that rises, the nearer side's power law goes on.
  const auto rises = [&](std::ptrdiff_t row) {
    return rows[row + 1].constants.beta > rows[row].constants.beta;
  };
  double beta = along(below, &OpticalConstants::beta);
  if (rises(below)) {
    const bool lower_side = energy - rows[below].energy < rows[below + 1].energy - energy;
    const std::ptrdiff_t side = lower_side ? below - 1 : below + 1;
    const bool has_law = side >= 0 && side + 1 < std::ssize(rows) && !rises(side);
    beta = has_law ? std::max(along(side, &OpticalConstants::beta), 0.0)
                   : rows[lower_side ? below : below + 1].constants.beta;
  }
  return {along(below, &OpticalConstants::delta), beta};
}

/// The mean share of a photon's energy that Compton scattering leaves with the electron (Klein and Nishina).
double compton_share(double kev) {
  constexpr double electron_kev = 510.999;
  constexpr int steps = 64;
  double transferred = 0;
  double all = 0;
  for (int step = 0; step < steps; ++step) {
    const double cosine = 2 * (step + 0.5) / steps - 1;
    const double left = 1 / (1 + kev / electron_kev * (1 - cosine));
    const double weight = left * left * (left + 1 / left - 1 + cosine * cosine);
    transferred += weight * (1 - left);
    all += weight;
  }
  return transferred / all;
}

}  // namespace

InverseLength attenuation_coefficient(double beta, Energy energy) {
  return 4 * pi * beta / wavelength_of(energy);
}

std::optional<Material::Compound> Material::find_nist(const std::string& name) {
  const std::string known = find_nist_name(name);
  const auto data = owned<FreeCompoundDataNIST>(GetCompoundDataNISTByName(known.c_str(), nullptr));
  if (!data) return std::nullopt;
  Compound compound{known, {}, data->density * units::g_per_cm3};
  for (int i = 0; i < data->nElements; ++i)
    compound.constituents.push_back({data->Elements[i], data->massFractions[i]});
  return compound;
}

std::optional<Material::Compound> Material::parse_formula(const std::string& formula) {
  if (formula.size() > 200) return std::nullopt;
  // A space may stand between elements, but one before a digit would join two numbers, or hide a hydrate's
  // factor.
  std::string compact;
  for (const std::string& part : split(formula, ' ')) {
    if (!part.empty() && (is_digit(part[0]) || part[0] == '.')) return std::nullopt;
    compact += part;
  }
  // xraylib's parser changes the process's LC_NUMERIC and leaves it so.
  static std::mutex locale_mutex;
  const std::scoped_lock lock(locale_mutex);
  const std::string locale = std::setlocale(LC_NUMERIC, nullptr);
  const auto data = owned<FreeCompoundData>(CompoundParser(compact.c_str(), nullptr));
  std::setlocale(LC_NUMERIC, locale.c_str());
  if (!data) return std::nullopt;
  Compound compound{compact, {}, {}};
  for (int i = 0; i < data->nElements; ++i) {
    if (!std::isfinite(data->massFractions[i])) return std::nullopt;
    compound.constituents.push_back({data->Elements[i], data->massFractions[i]});
  }
  return compound;
}

std::optional<Material::Compound> Material::find(const std::string& name) {
  if (const auto common = find_common_name(name)) {
    if (common->density_g_cm3 == 0) return find_nist(common->composition);
    auto compound = parse_formula(common->composition);
    if (compound) compound->density = common->density_g_cm3 * units::g_per_cm3;
    return compound;
  }
  if (const int element = atomic_number_of(name)) {
    const auto symbol = owned<xrlFree>(AtomicNumberToSymbol(element, nullptr));
    return Compound{symbol.get(), {{element, 1}}, ElementDensity(element, nullptr) * units::g_per_cm3};
  }
  const auto nist = find_nist(name);
  return nist ? nist : parse_formula(name);
}

Material Material::named(const std::string& name, std::optional<Density> density) {
  std::optional<Compound> compound = find(name);
  if (!compound) {
    throw InputError("unknown material ", quote(name), "; ", suggest_material(name),
                     " Elements, NIST compounds and formulas with a density work too");
  }
  if (density) compound->density = checked(*density);
  if (compound->density.value() <= 0)
    throw InputError("the formula ", quote(name), " needs a density, such as 1.19 g/cm3");
  return Material(*compound);
}

Material Material::from_formula(const std::string& formula, Density density) {
  std::optional<Compound> compound = parse_formula(formula);
  require(compound.has_value(), quote(formula), " is not a chemical formula, such as C5H8O2 or Ca5(PO4)3OH");
  compound->density = checked(density);
  return Material(*compound);
}

Material Material::from_constants(OpticalConstants constants) {
  require(std::abs(constants.delta) < 1, "delta must be small, such as 1.2e-6, not ", constants.delta);
  require(constants.beta >= 0 && constants.beta < 1,
          "beta must be small and not negative, such as 8e-10, not ", constants.beta);
  return Material(constants);
}

Material Material::from_table(std::vector<TabulatedConstants> rows) {
  const auto out_of_order =
      std::ranges::adjacent_find(rows, std::greater_equal<>(), &TabulatedConstants::energy);
  require(!rows.empty() && rows[0].energy.value() > 0 && out_of_order == rows.end(),
          "a material's table needs positive, rising energies");
  for (const TabulatedConstants& row : rows) from_constants(row.constants);
  return Material(std::move(rows));
}

Material Material::mixture(std::vector<Ingredient> ingredients, Shares shares,
                           std::optional<Density> density) {
  double total = 0;
  for (const Ingredient& ingredient : ingredients) {
    require(ingredient.share >= 0, "a mixture's shares must not be negative");
    require(ingredient.material.density() || (shares == Shares::by_volume && !density),
            "bare optical constants have no density, so they mix only by volume, and with no density of the "
            "whole");
    // Whoever lists the elements of a tissue does not mean their gases.
    require(shares == Shares::by_volume || density || !ingredient.material.is_gas(),
            "a mixture by mass with a gas in it, such as H, N or O, needs a density");
    total += ingredient.share;
  }
  require(std::abs(total - 1) <= 0.005, "a mixture's shares must add up to 1, not to ", total,
          "; write them as 0.7 or as 70 %");
  double volume = 0;
  for (Ingredient& ingredient : ingredients) {
    if (shares == Shares::by_mass)
      ingredient.share /= ingredient.material.density().value_or(Density{}).value();
    volume += ingredient.share;
  }
  for (Ingredient& ingredient : ingredients) ingredient.share /= volume;
  if (!density) return Material(std::move(ingredients));
  const double packing = in(checked(*density), Material(ingredients).density().value_or(*density));
  for (Ingredient& ingredient : ingredients) ingredient.share *= packing;
  return Material(std::move(ingredients));
}

Material::Material(Data data) : data_(std::move(data)) {}

bool Material::is_gas() const { return density().value_or(units::g_per_cm3) < 0.01 * units::g_per_cm3; }

bool Material::varies_with_energy() const {
  const auto* mixture = std::get_if<Mixture>(&data_);
  if (mixture == nullptr) return !std::holds_alternative<OpticalConstants>(data_);
  return std::ranges::all_of(*mixture, &Material::varies_with_energy, &Ingredient::material);
}

OpticalConstants Material::at(Energy energy) const {
  if (const auto* mixture = std::get_if<Mixture>(&data_)) {
    OpticalConstants sum;
    for (const auto& [material, share] : *mixture) {
      const OpticalConstants own = material.at(energy);
      sum = {sum.delta + share * own.delta, sum.beta + share * own.beta};
    }
    return sum;
  }
  if (const auto* rows = std::get_if<std::vector<TabulatedConstants>>(&data_))
    return interpolate(*rows, energy);
  if (const auto* constants = std::get_if<OpticalConstants>(&data_)) return *constants;
  const auto& compound = std::get<Compound>(data_);
  // The ends of the range count, whichever way a change of unit has rounded them.
  const double kev = std::clamp(in(energy, units::keV), 0.1 * (1 + 1e-7), 800 * (1 - 1e-7));
  if (!(std::abs(in(energy, units::keV) - kev) < 1e-6 * kev))
    throw InputError("optical constants are tabulated from 0.1 to 800 keV, not at ", to_text(energy));
  double electrons_per_gram = 0;
  double cm2_per_gram = 0;
  for (const auto& [element, fraction] : compound.constituents) {
    const auto look_up = [&, z = element](double (*table)(int, double, xrl_error**)) {
      xrl_error* error = nullptr;
      const double value = table(z, kev, &error);
      if (owned<xrl_error_free>(error))
        throw InputError("xraylib has no data for element ", z, " at ", to_text(energy));
      return value;
    };
    constexpr double avogadro = 6.02214076e23;
    electrons_per_gram += fraction * avogadro * (element + look_up(Fi)) / AtomicWeight(element, nullptr);
    cm2_per_gram += fraction * look_up(CS_Total);
  }
  // δ = rₑλ²nₑ/2π, with the electrons counted by their forward scattering; β = μλ/4π.
  constexpr double electron_radius_cm = 2.8179403262e-13;
  const double lambda_cm = in(wavelength_of(energy), units::cm);
  const double density = in(compound.density, units::g_per_cm3);
  return {electron_radius_cm * lambda_cm * lambda_cm * electrons_per_gram * density / (2 * pi),
          cm2_per_gram * density * lambda_cm / (4 * pi)};
}

std::optional<double> Material::mass_energy_absorption(Energy energy) const {
  const std::optional<Density> whole = density();
  if (!whole) return std::nullopt;
  if (const auto* mixture = std::get_if<Mixture>(&data_)) {
    double sum = 0;
    for (const auto& [material, share] : *mixture)
      sum += share * in(material.density().value_or(Density{}), *whole) *
             material.mass_energy_absorption(energy).value_or(0);
    return sum;
  }
  // Not xraylib's CS_Energy, which for water at 20 keV is 30% below NIST's table.
  const double kev = std::clamp(in(energy, units::keV), 0.101, 799.0);
  const double kept = compton_share(kev);
  double cm2_per_gram = 0;
  for (const auto& [element, fraction] : std::get<Compound>(data_).constituents)
    cm2_per_gram += fraction * (CS_Photo(element, kev, nullptr) + kept * CS_Compt(element, kev, nullptr));
  return cm2_per_gram / 10;
}

std::string Material::composition() const {
  if (const auto* mixture = std::get_if<Mixture>(&data_); mixture != nullptr && density()) {
    std::vector<std::string> parts;
    for (const Ingredient& ingredient : *mixture) parts.push_back(ingredient.material.composition());
    return join(parts, " + ");
  }
  const auto* compound = std::get_if<Compound>(&data_);
  return compound != nullptr ? compound->label : "";
}

std::optional<Density> Material::density() const {
  if (const auto* mixture = std::get_if<Mixture>(&data_)) {
    Density sum;
    for (const auto& [material, share] : *mixture) {
      const std::optional<Density> own = material.density();
      if (!own) return std::nullopt;
      sum += share * *own;
    }
    return sum;
  }
  const auto* compound = std::get_if<Compound>(&data_);
  return compound != nullptr ? std::optional(compound->density) : std::nullopt;
}

}  // namespace phaseline
