#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/units.hpp"

namespace phaseline {

/// The refractive index is n = 1 - δ + iβ.
struct OpticalConstants {
  double delta = 0;
  double beta = 0;
};

/// μ = 4πβ/λ
InverseLength attenuation_coefficient(double beta, Energy energy);

/// The δ/β that removes the fringes where two materials meet: Beltran et al., Opt. Express 18, 6423 (2010).
inline double interface_delta_beta(OpticalConstants one, OpticalConstants other) {
  return (one.delta - other.delta) / (one.beta - other.beta);
}

struct TabulatedConstants {
  Energy energy;
  OpticalConstants constants;
};

class Material {
 public:
  /// A common name (PMMA, water), an element, a NIST compound, or a formula, which needs a density.
  static Material named(const std::string& name, std::optional<Density> density = {});
  static Material from_formula(const std::string& formula, Density density);
  /// Valid at one energy, which the caller has to know.
  static Material from_constants(OpticalConstants constants);
  /// Rows in rising energy, joined by power laws. Nothing is interpolated across an absorption edge.
  static Material from_table(std::vector<TabulatedConstants> rows);

  /// A material, and its share of a mixture.
  struct Ingredient;
  enum class Shares { by_mass, by_volume };
  /// The shares add up to 1. Without a density, the ingredients keep their own volumes.
  static Material mixture(std::vector<Ingredient> ingredients, Shares shares,
                          std::optional<Density> density = {});

  /// Equal spheres at independent places in a host or in vacuum, too small for an image to show them.
  static Material suspension(const Material& spheres, Length diameter, double volume_fraction,
                             const std::optional<Material>& host);

  /// β is from the total attenuation, with scattering. Throws InputError beyond 0.1 to 800 keV or the table.
  [[nodiscard]] OpticalConstants at(Energy energy) const;
  /// μₑₙ/ρ in m²/kg, which turns the energy that crosses an area into a dose. Unknown for bare constants.
  [[nodiscard]] std::optional<double> mass_energy_absorption(Energy energy) const;
  /// A thickness t of its microstructure leaves exp(-scattering · t) of the coherence between rays that are
  /// that far apart, and so of the visibility of their fringes.
  [[nodiscard]] InverseLength scattering(Energy energy, Length correlation_length) const;
  [[nodiscard]] bool scatters() const;
  /// Says so if its microstructure is beyond that model.
  [[nodiscard]] std::optional<std::string> doubt_on_scattering(Energy energy,
                                                               Length correlation_length) const;
  [[nodiscard]] bool varies_with_energy() const;
  [[nodiscard]] bool is_gas() const;
  /// The formula or the NIST name; empty for bare constants.
  [[nodiscard]] std::string composition() const;
  [[nodiscard]] std::optional<Density> density() const;

 private:
  struct Constituent {
    int atomic_number;
    double mass_fraction;
  };
  struct Compound {
    std::string label;
    std::vector<Constituent> constituents;
    Density density;
  };
  /// Each share is how much of the ingredient a volume holds, where 1 is its own density.
  using Mixture = std::vector<Ingredient>;
  using Data = std::variant<OpticalConstants, Compound, std::vector<TabulatedConstants>, Mixture>;

  explicit Material(Data data);
  static std::optional<Compound> find_nist(const std::string& name);
  static std::optional<Compound> parse_formula(const std::string& formula);
  static std::optional<Compound> find(const std::string& name);

  /// Of a suspension: what the diameter of a sphere adds to the phase, against the host.
  [[nodiscard]] double phase_of_sphere(Energy energy) const;

  Data data_;
  /// Of a suspension, which is a mixture of its spheres and any host, in that order.
  std::optional<Length> sphere_diameter_;
};

struct Material::Ingredient {
  Material material;
  double share;
};

}  // namespace phaseline
