#include <physics/material.hpp>

#include "record.hpp"

using namespace phaseline;
using units::g_per_cm3, units::keV;

void use_material() {
  const TabulatedConstants row{10.0 * keV, {4e-6, 4e-8}};
  MEMBERS(TabulatedConstants, row, energy, constants);
  MEMBERS(OpticalConstants, row.constants, delta, beta);
  for (const Material& material :
       {Material::named("PMMA"), Material::named("Al", 2.0 * g_per_cm3),
        Material::from_formula("SiO2", 2.2 * g_per_cm3), Material::from_constants({1e-6, 1e-9}),
        Material::from_table({row, {20.0 * keV, {1e-6, 3e-9}}})}) {
    const OpticalConstants constants = material.at(15.0 * keV);
    record_all("material " + material.composition(), constants.delta, constants.beta, material.density(),
               material.varies_with_energy(), material.mass_energy_absorption(15.0 * keV),
               attenuation_coefficient(constants.beta, 15.0 * keV));
  }
}
