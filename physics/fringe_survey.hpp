// A released path. The project itself includes the headers below.
#pragma once

#include "physics/analysis/delta_beta_estimate.hpp"

namespace phaseline {

using FringeSurvey = DeltaBetaEstimate;

inline FringeSurvey survey_fringes(Backend& backend, const Image& transmission, const Retrieval& beam) {
  return estimate_delta_beta(backend, transmission, beam);
}

}  // namespace phaseline
