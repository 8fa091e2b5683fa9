// Small-angle scattering by dilute spheres: Lynch et al., Appl. Opt. 50, 4310 (2011), and Strobl, Sci. Rep.
// 4, 7243 (2014).
#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "physics/materials/material.hpp"

namespace phaseline {
namespace {

/// The autocorrelation G of a sphere's projection, for a shift of d diameters.
double sphere_correlation(double d) {
  if (d >= 1) return 0;
  if (d <= 0) return 1;
  const double root = std::sqrt(1 - d * d);
  return root * (1 + d * d / 2) + (2 * d * d - std::pow(d, 4) / 2) * std::log(d / (1 + root));
}

}  // namespace

Material Material::suspension(const Material& spheres, Length diameter, double volume_fraction,
                              const std::optional<Material>& host) {
  require(diameter.value() > 0, "the spheres' diameter must be positive");
  require(volume_fraction > 0 && volume_fraction < 0.75,
          "the spheres' volume fraction must be above 0 and below 0.75, not ", volume_fraction);
  Mixture parts{{spheres, volume_fraction}};
  if (host) parts.push_back({*host, 1 - volume_fraction});
  Material material(std::move(parts));
  material.sphere_diameter_ = diameter;
  return material;
}

double Material::phase_of_sphere(Energy energy) const {
  const auto& parts = std::get<Mixture>(data_);
  const double excess =
      parts[0].material.at(energy).delta - (parts.size() > 1 ? parts[1].material.at(energy).delta : 0);
  return 2 * std::numbers::pi * std::abs(excess) * in(*sphere_diameter_, wavelength_of(energy));
}

InverseLength Material::scattering(Energy energy, Length correlation_length) const {
  const auto* parts = std::get_if<Mixture>(&data_);
  if (parts == nullptr) return {};
  InverseLength sum;
  for (const auto& [material, share] : *parts) sum += share * material.scattering(energy, correlation_length);
  if (!sphere_diameter_) return sum;
  // σ = (3/4) f D (2πΔδ/λ)²
  const InverseLength sigma =
      0.75 * parts->front().share * std::pow(phase_of_sphere(energy), 2) / *sphere_diameter_;
  return sum + sigma * (1 - sphere_correlation(in(correlation_length, *sphere_diameter_)));
}

bool Material::scatters() const {
  const auto* parts = std::get_if<Mixture>(&data_);
  return sphere_diameter_ ||
         (parts != nullptr && std::ranges::any_of(*parts, &Material::scatters, &Ingredient::material));
}

std::optional<std::string> Material::doubt_on_scattering(Energy energy, Length correlation_length) const {
  const auto* parts = std::get_if<Mixture>(&data_);
  if (parts == nullptr) return std::nullopt;
  for (const Ingredient& part : *parts) {
    if (auto doubt = part.material.doubt_on_scattering(energy, correlation_length)) return doubt;
  }
  if (!sphere_diameter_) return std::nullopt;
  if (parts->front().share > 0.1) return "its spheres fill over a tenth of it, and are taken for independent";
  // The RMS difference between two rays through a sphere, against which the cosine must be a parabola.
  const double difference =
      phase_of_sphere(energy) * std::sqrt(1 - sphere_correlation(in(correlation_length, *sphere_diameter_)));
  if (difference > 1) return "one of its spheres shifts the phase by over a radian, and is taken for weak";
  return std::nullopt;
}

}  // namespace phaseline
