#include "physics/detectors/detector.hpp"

namespace phaseline {

double Detector::efficiency(Energy energy) const {
  if (const auto* camera = std::get_if<ScintillatorSensor>(&sensor))
    return 1 - camera->scintillator.transmission(energy);
  const auto* counter = std::get_if<CountingSensor>(&sensor);
  if (counter == nullptr) return 1;
  if (energy < counter->threshold) return 0;
  return counter->sensor ? 1 - counter->sensor->transmission(energy) : 1;
}

double Detector::quanta_per_photon(Energy energy) const {
  const auto* camera = std::get_if<ScintillatorSensor>(&sensor);
  if (camera == nullptr) return 1;
  // The share of the full sphere that the objective sees from inside the crystal.
  const double collected =
      (1 - std::sqrt(1 - std::pow(camera->numerical_aperture / camera->refractive_index, 2))) / 2;
  return camera->light_yield_per_kev * in(energy, units::keV) * collected * camera->lens_transmission *
         camera->quantum_efficiency;
}

kernels::Readout Detector::readout(bool counts) const {
  kernels::Readout result{.noisy = counts && noise,
                          .gain_variation = gain_variation,
                          .dead_fraction = dead_pixels,
                          .pattern_seed = pattern_seed};
  if (const auto* counter = std::get_if<CountingSensor>(&sensor); counter != nullptr && counter->bits)
    result.largest = std::ldexp(1, *counter->bits) - 1;
  if (const auto* camera = std::get_if<ScintillatorSensor>(&sensor)) {
    result.rounds = noise;
    result.dark_quanta = camera->dark_current * exposure.value_or(Time{}).value();
    result.read_noise = camera->read_noise;
    result.full_well = camera->full_well.value_or(result.full_well);
    result.gain = camera->gain;
    result.offset = camera->dark_level;
    result.largest = std::ldexp(1, camera->bits) - 1;
  }
  return result;
}

}  // namespace phaseline
