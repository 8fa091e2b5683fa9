// Everything about a simulation that is decided before it runs. It is shared by all workers.
#pragma once

#include "physics/simulation/gratings/orders.hpp"
#include "physics/simulation/sampling.hpp"

namespace phaseline {

/// The optics in one plane. Their materials count from `first_layer`.
struct OpticPlane {
  Length z;
  std::vector<Body> bodies = {};
  int first_layer = 0;
  int layers = 0;
};

struct SimulationPlan {
  /// `memory` is what one worker may use.
  SimulationPlan(Experiment description, std::size_t memory);

  /// Its numerics name the model of the gratings.
  Experiment experiment;
  /// Null for the wave model. What they stand for is in none of the members below.
  std::shared_ptr<const Orders> orders;
  Beam beam;
  Coherence coherence;
  Sampling sampling;
  /// The sample's bodies. Materials are numbered anew, as layers of thickness: first the sample's, which are
  /// the ground truth, and then those of each plane of optics.
  std::vector<Body> bodies;
  /// The experiment's material in each layer.
  std::vector<int> layer_materials;
  int truth_layers = 0;
  /// Those at z = 0 come first, so that they and the sample can be one screen.
  std::vector<OpticPlane> planes;

  /// From now on only those rows of the detector are simulated, as finely as before. The field must be
  /// padded.
  void keep_rows(int first, int count, std::size_t memory);

  /// At least one, even for an empty beam.
  [[nodiscard]] int layers() const { return std::max(static_cast<int>(layer_materials.size()), 1); }
  [[nodiscard]] std::vector<kernels::Interaction<double>> interactions(Energy energy) const;
  /// True if a scintillator's noise needs the mean square of the photons' signal too.
  [[nodiscard]] bool needs_squares() const;
  /// The signal of a photon, averaged over the empty beam's signal.
  [[nodiscard]] double mean_quantum() const;

  /// What a micrometre of each of the sample's materials does at the beam's mean energy.
  struct Projected {
    /// In radians, and negative for matter, as a retrieval gives it.
    std::vector<double> phase;
    /// -ln of the transmitted intensity.
    std::vector<double> attenuation;
  };
  [[nodiscard]] Projected per_micrometre() const;

  /// Likewise at Sensing::energy: the refraction in µrad for a slope of 1, and -ln of the visibility.
  struct Differential {
    Energy energy;
    std::vector<double> refraction;
    std::vector<double> dark_field;
  };
  [[nodiscard]] Differential differential_per_micrometre() const;

 private:
  [[nodiscard]] Sampling sampling_for(const Experiment& part, std::size_t memory) const;
};

}  // namespace phaseline
