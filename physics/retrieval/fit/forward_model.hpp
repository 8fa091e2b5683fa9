// The model that the nonlinear fit inverts, for a caller that has a fit of its own.
#pragma once

#include "physics/retrieval/fit/hologram_model.hpp"

namespace phaseline {

/// A HologramModel whose maps and images are both frames of the detector, on the back end.
class ForwardModel {
 public:
  /// The object goes on beyond the frame as at its edge, unless it `is_periodic`.
  ForwardModel(Backend& backend, const HologramSetup& setup, bool is_periodic);

  void forward(const Image& maps, const Image& images);
  /// The gradient of Σ weights · images with respect to the maps.
  void adjoint(const Image& maps, const Image& weights, const Image& gradient);

 private:
  Backend* backend_;
  FitGrid grid_;
  HologramModel model_;
  Resampler pad_;
  Resampler fold_;
  Image padded_maps_;
  Image padded_gradient_;
  Image transposed_images_;
};

}  // namespace phaseline
