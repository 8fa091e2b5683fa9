#include "physics/simulation/plan.hpp"

#include "physics/simulation/gratings/fringes.hpp"
#include "physics/simulation/gratings/grating_model.hpp"

namespace phaseline {
namespace {

Experiment validated(Experiment experiment) {
  validate(experiment);
  experiment.numerics.gratings = choose_grating_model(experiment);
  return experiment;
}

/// Gives each material of the bodies a new layer, and numbers them from the first of those. Returns how many.
int add_layers(std::vector<Body>& bodies, std::vector<int>& layer_materials) {
  std::vector<int> own;
  for (Body& body : bodies) {
    const auto layer = std::ranges::find(own, body.material) - own.begin();
    if (layer == std::ssize(own)) own.push_back(body.material);
    body.material = static_cast<int>(layer);
  }
  layer_materials.insert(layer_materials.end(), own.begin(), own.end());
  return static_cast<int>(own.size());
}

std::vector<OpticPlane> planes_of(const std::vector<Body>& optics) {
  std::vector<OpticPlane> planes;
  std::vector<int> index_in_plane;
  for (Body optic : optics) {
    const Length z = Experiment::plane_of(optic);
    auto plane = std::ranges::find(planes, z, &OpticPlane::z);
    if (plane == planes.end()) plane = planes.insert(z.value() == 0 ? planes.begin() : plane, {z});
    if (optic.inside) optic.inside = index_in_plane.at(*optic.inside);
    index_in_plane.push_back(static_cast<int>(plane->bodies.size()));
    plane->bodies.push_back(std::move(optic));
  }
  return planes;
}

}  // namespace

SimulationPlan::SimulationPlan(Experiment description, std::size_t memory)
    : experiment(validated(std::move(description))),
      orders(experiment.numerics.gratings == GratingModel::orders ? std::make_shared<Orders>(experiment)
                                                                  : nullptr),
      beam(resolved_part(experiment), orders ? orders->probes() : Probes()),
      coherence(resolved_part(experiment)),
      sampling(sampling_for(resolved_part(experiment), memory)),
      bodies(experiment.sample),
      truth_layers(add_layers(bodies, layer_materials)),
      planes(planes_of(resolved_part(experiment).optics)) {
  for (OpticPlane& plane : planes) {
    plane.first_layer = static_cast<int>(layer_materials.size());
    plane.layers = add_layers(plane.bodies, layer_materials);
  }
  for (const Line& line : beam.lines())
    static_cast<void>(interactions(line.energy));  // Fails now if a table is too short.
}

Sampling SimulationPlan::sampling_for(const Experiment& part, std::size_t memory) const {
  if (!orders) return choose_sampling(part, beam, coherence, memory);
  // Its images of the window are twice those of a wave, and it keeps up to two frames for each term.
  Sampling chosen = choose_sampling(part, beam, coherence, memory / 3);
  chosen.bytes =
      2 * chosen.bytes + Image::bytes_for(chosen.detector, real_type(part.numerics.precision),
                                          2 * std::min(static_cast<int>(orders->terms().size()), 64));
  chosen.expected_error = 0;
  return chosen;
}

void SimulationPlan::keep_rows(int first, int count, std::size_t memory) {
  Experiment band = resolved_part(experiment);
  band.detector.extent.height = count;
  band.numerics.supersampling = sampling.per_pixel.width;
  band.numerics.supersampling_y = sampling.per_pixel.height;
  band.numerics.time_steps = sampling.time_steps;
  sampling = sampling_for(band, memory);
  sampling.rows_off_axis = first + (count - experiment.detector.extent.height) / 2.0;
}

std::vector<kernels::Interaction<double>> SimulationPlan::interactions(Energy energy) const {
  std::vector<kernels::Interaction<double>> result(layers());
  std::ranges::transform(layer_materials, result.begin(), [&](int material) {
    return interaction_of(experiment.materials[material].material.at(energy), energy);
  });
  return result;
}

bool SimulationPlan::needs_squares() const {
  return std::holds_alternative<ScintillatorSensor>(experiment.detector.sensor) &&
         experiment.detector.noise && beam.lines().size() > 1;
}

double SimulationPlan::mean_quantum() const {
  double sum = 0;
  for (const Line& line : beam.lines())
    sum += line.photons * experiment.detector.quanta_per_photon(line.energy);
  return sum;
}

SimulationPlan::Projected SimulationPlan::per_micrometre() const {
  const std::vector<kernels::Interaction<double>> all = interactions(mean_energy(beam.lines()));
  Projected result;
  for (int layer = 0; layer < truth_layers; ++layer) {
    result.phase.push_back(2 * kernels::pi * all[layer].turns);
    result.attenuation.push_back(-2 * std::numbers::ln2 * all[layer].log2_amplitude);
  }
  return result;
}

SimulationPlan::Differential SimulationPlan::differential_per_micrometre() const {
  const Sensing sensing = sensing_of(experiment);
  Differential result{sensing.energy};
  for (int layer = 0; layer < truth_layers; ++layer) {
    const Material& material = experiment.materials[layer_materials[layer]].material;
    result.refraction.push_back(-1e6 * material.at(sensing.energy).delta);
    result.dark_field.push_back(material.scattering(sensing.energy, sensing.correlation_length) * units::um);
  }
  return result;
}

}  // namespace phaseline
