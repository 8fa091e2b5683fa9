// Dark field in the wave model. Behind a thickness t of microstructure, an image keeps exp(-t
// scattering(λLf)) of its frequency f, where L is the path from the sample, or from a pattern behind it, to
// the detector.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/simulation/plan.hpp"

namespace phaseline {

/// Each pixel's light is shared between the blurs of the two nearest of some thicknesses, so none is lost.
class ScatterBlur {
 public:
  ScatterBlur(Backend& queue, const SimulationPlan& plan);

  /// In place, given the thickness of the sample's layers in each pixel.
  void run(const Image& signal, const Image& thickness);

 private:
  struct Layer {
    int index;
    /// Level k has k² times this thickness.
    double first_level_um;
    int levels;
    std::unique_ptr<FourierFilter> filter;
  };

  void add_layer(const SimulationPlan& plan, int index, Length lever);

  Backend* queue_;
  std::vector<Layer> layers_;
  DeviceTally tally_;
  Image shares_;
};

}  // namespace phaseline
