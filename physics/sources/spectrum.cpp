#include "physics/sources/spectrum.hpp"

#include <cmath>

#include "core/error.hpp"

namespace phaseline {

double total_photons(const Spectrum& spectrum) {
  double total = 0;
  for (const Line& line : spectrum) total += line.photons;
  return total;
}

Energy mean_energy(const Spectrum& spectrum) {
  const double total = total_photons(spectrum);
  require(total > 0, "the spectrum holds no photons");
  Energy mean;
  for (const Line& line : spectrum) mean += line.photons / total * line.energy;
  return mean;
}

double air_kerma(const Spectrum& spectrum) {
  static const Material air = Material::named("air");
  double gray = 0;
  for (const Line& line : spectrum)
    gray += line.photons * line.energy.value() * air.mass_energy_absorption(line.energy).value_or(0);
  return gray;
}

Length half_value_layer(const Spectrum& spectrum, const Material& material) {
  Spectrum kerma = spectrum;
  for (Line& line : kerma) line.photons = air_kerma({line});
  const EffectiveBeam beam = effective_beam(kerma, material);
  const double attenuation =
      beam.hardening.empty() ? std::numbers::ln2 : linear_attenuation(beam.hardening, std::numbers::ln2);
  return attenuation / attenuation_coefficient(beam.constants.beta, beam.energy);
}

EffectiveBeam effective_beam(const Spectrum& spectrum, const Material& material) {
  require(spectrum.size() <= 1 || material.varies_with_energy(),
          "delta and beta hold for one energy only; with a spectrum, name the material or its formula");
  EffectiveBeam beam{mean_energy(spectrum), {}, {}};
  const double total = total_photons(spectrum);
  double mu = 0;
  for (const Line& line : spectrum) {
    if (line.photons == 0) continue;
    const OpticalConstants constants = material.at(line.energy);
    const Attenuated part{line.photons / total, attenuation_coefficient(constants.beta, line.energy).value(),
                          in(line.energy, beam.energy), constants.delta};
    beam.constants.delta += part.share * constants.delta;
    mu += part.share * part.relative_mu;
    beam.hardening.push_back(part);
  }
  beam.constants.beta = mu / attenuation_coefficient(1, beam.energy).value();
  for (Attenuated& part : beam.hardening) {
    part.relative_mu /= mu;
    part.relative_delta /= beam.constants.delta;
  }
  if (beam.hardening.size() == 1) beam.hardening.clear();
  return beam;
}

double linear_attenuation(const std::vector<Attenuated>& hardening, double measured_attenuation) {
  // Only noise and fringes exceed the empty beam. Continuing along the tangent keeps them unbiased.
  if (measured_attenuation <= 0) return measured_attenuation;
  // The measured attenuation is concave in μT and never above it, so Newton's method climbs to the root.
  double linear = measured_attenuation;
  for (int iteration = 0; iteration < 100; ++iteration) {
    double transmission = 0;
    double slope = 0;
    for (const Attenuated& part : hardening) {
      const double through = part.share * std::exp(-part.relative_mu * linear);
      transmission += through;
      slope += part.relative_mu * through;
    }
    const double step = (measured_attenuation + std::log(transmission)) * transmission / slope;
    linear += step;
    if (std::abs(step) < 1e-7 * linear) break;  // The next step would be its square.
  }
  return linear;
}

}  // namespace phaseline
