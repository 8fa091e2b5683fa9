#include "physics/sources/undulator.hpp"

#include <cmath>

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "physics/sources/electron.hpp"

namespace phaseline {

Energy Undulator::energy_of_harmonic(int n) const {
  return energy_of(period * ((1 + k * k / 2) / (2 * n * std::pow(lorentz_factor(electron_energy), 2))));
}

double Undulator::angular_flux(int n) const {
  if (n % 2 == 0) return 0;
  const double argument = n * k * k / (4 + 2 * k * k);
  const double bessels =
      std::cyl_bessel_j((n - 1) / 2.0, argument) - std::cyl_bessel_j((n + 1) / 2.0, argument);
  const double strength = std::pow(n * k / (1 + k * k / 2) * bessels, 2);
  return fine_structure * std::pow(periods * lorentz_factor(electron_energy), 2) * 1e-3 * current.value() /
         electron_charge * strength;
}

double Undulator::relative_width(int n) const {
  constexpr double fwhm_of_sinc_squared = 0.885893;
  return fwhm_of_sinc_squared / (n * periods);
}

Angle Undulator::opening_angle(Energy energy) const {
  return std::sqrt(in(wavelength_of(energy), period) / (2 * periods)) * units::rad;
}

std::vector<int> Undulator::harmonics() const {
  // Beyond the 99th, any real beam's energy spread has merged them into a wiggler's spectrum.
  constexpr int last = 99;
  constexpr double faintest = 1e-3;
  const Energy fundamental = energy_of_harmonic(1);
  std::vector<int> found;
  double brightest = 0;
  for (int n = harmonic.value_or(1); n <= harmonic.value_or(last); n += 2) {
    const Energy energy = energy_of_harmonic(n);
    brightest = std::max(brightest, angular_flux(n));
    const bool is_tabulated = energy - fundamental / 2.0 > 0.1 * units::keV && energy < 500.0 * units::keV;
    if (is_tabulated && angular_flux(n) > faintest * brightest) found.push_back(n);
  }
  return found;
}

Spectrum Undulator::spectrum(Length distance) const {
  require(harmonic.value_or(1) % 2 == 1, "an even harmonic has no flux on the axis");
  // Of sinc²(πN(E - Eₙ)/E₁), whose tails beyond these hold 0.3%.
  const int lobes = std::min(32, periods / 2);
  constexpr int lines_per_lobe = 16;
  const Energy step = energy_of_harmonic(1) / (1.0 * periods * lines_per_lobe);
  Spectrum lines;
  for (const int n : harmonics()) {
    const double peak = angular_flux(n) * 1e3 / std::pow(distance.value(), 2);
    for (int i = 1 - lobes * lines_per_lobe; i < lobes * lines_per_lobe; ++i) {
      const Energy energy = energy_of_harmonic(n) + static_cast<double>(i) * step;
      lines.push_back({energy, peak * in(step, energy) * std::pow(sinc(1.0 * i / lines_per_lobe), 2)});
    }
  }
  require(!lines.empty(), "the undulator has no harmonic between 0.2 and 500 keV; its fundamental is at ",
          to_text(energy_of_harmonic(1), 4));
  return lines;
}

}  // namespace phaseline
