// The method `nonlinear`: Paganin's result, refined against the full model, and dropped if that goes astray.
#pragma once

#include "physics/retrieval/fresnel_fit.hpp"

namespace phaseline {

class Refiner {
 public:
  static std::size_t bytes_for(const Retrieval& retrieval, Extent frame);

  Refiner(Backend& backend, const Retrieval& retrieval, Extent frame);

  /// Replaces Paganin's attenuation of a corrected frame by the refined one. False if it kept Paganin's.
  bool run(const Image& transmission, const Image& attenuation);

 private:
  void raise_to_zero(const Image& image);
  bool has_run_away(double first_misfit, double noise);

  Backend* backend_;
  NonlinearOptions options_;
  double least_anchor_;
  FresnelFit fit_;
  Minimiser minimiser_;
  Image delay_;
};

}  // namespace phaseline
