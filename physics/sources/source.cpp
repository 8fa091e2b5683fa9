#include "physics/sources/source.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "physics/sources/electron.hpp"

namespace phaseline {
namespace {

constexpr double pi = std::numbers::pi;

}  // namespace

Energy Magnet::critical_energy() const {
  return Energy::from_value(1.5 * reduced_planck * std::pow(lorentz_factor(electron_energy), 2) *
                            electron_charge * field.value() / electron_mass);
}

Angle Magnet::opening_angle() const { return units::rad / lorentz_factor(electron_energy); }

double Magnet::angular_flux(Energy energy, Angle elevation) const {
  const double gamma = lorentz_factor(electron_energy);
  const double y = in(energy, critical_energy());
  const double x2 = std::pow(gamma * elevation.value(), 2);
  const double xi = y * std::pow(1 + x2, 1.5) / 2;
  if (xi > 300) return 0;  // Its square underflows.
  const double polarisations = std::pow(std::cyl_bessel_k(2.0 / 3, xi), 2) +
                               x2 / (1 + x2) * std::pow(std::cyl_bessel_k(1.0 / 3, xi), 2);
  return poles * 3 * fine_structure / (4 * pi * pi) * gamma * gamma * 1e-3 * current.value() /
         electron_charge * std::pow(y * (1 + x2), 2) * polarisations;
}

Spectrum Magnet::spectrum(Length distance, Energy lowest, Energy highest, Energy step) const {
  const double steps = std::floor(in(highest - lowest, step) + 1e-6);
  require(lowest.value() > 0 && steps >= 0 && steps < 1e5,
          "a magnet's energies must be positive and rise in at most 100000 steps");
  Spectrum lines;
  for (int i = 0; i <= static_cast<int>(steps); ++i) {
    const Energy energy = lowest + static_cast<double>(i) * step;
    lines.push_back(
        {energy, angular_flux(energy, {}) * 1e3 * in(step, energy) / std::pow(distance.value(), 2)});
  }
  return lines;
}

Spectrum gaussian_band(Energy centre, Energy fwhm) {
  constexpr int per_sigma = 16;
  constexpr int reach = 4 * per_sigma;
  const Energy step = fwhm / (fwhm_per_sigma * per_sigma);
  require(fwhm.value() > 0 && fwhm <= centre / 2.0,
          "a bandwidth must be positive and at most half the energy");
  Spectrum lines;
  for (int i = -reach; i <= reach; ++i)
    lines.push_back(
        {centre + static_cast<double>(i) * step, std::exp(-0.5 * i * i / (per_sigma * per_sigma))});
  const double total = total_photons(lines);
  for (Line& line : lines) line.photons /= total;
  return lines;
}

double Absorber::transmission(Energy energy) const {
  return std::exp(-(attenuation_coefficient(material.at(energy).beta, energy) * thickness));
}

Spectrum Source::filtered_spectrum() const {
  Spectrum lines = spectrum;
  for (Line& line : lines) {
    for (const Absorber& filter : filters)
      line.photons *= line.photons > 0 ? filter.transmission(line.energy) : 0;
  }
  return lines;
}

}  // namespace phaseline
