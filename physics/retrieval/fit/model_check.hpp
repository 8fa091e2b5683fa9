#pragma once

#include "physics/retrieval/fit/hologram_fit.hpp"
#include "physics/retrieval/fit/noise_meter.hpp"

namespace phaseline {

/// Holds a linear method's result against the holograms, through the full model. It bins both, to cost
/// little.
class ModelCheck {
 public:
  ModelCheck(Backend& backend, const Retrieval& retrieval, Extent frame, const Observer& observer);

  /// The share of the holograms' RMS contrast that the result misses because its object is not weak, or zero
  /// if that is within the noise. The holograms are corrected and registered.
  double missed_share(const Image& holograms, const Image& attenuation);

 private:
  Backend* backend_;
  double radians_per_attenuation_;
  HologramSetup setup_;
  HologramFit fit_;
  NoiseMeter noise_meter_;
  Resampler to_grid_;
  Image phase_;
  Image weakened_;
};

}  // namespace phaseline
