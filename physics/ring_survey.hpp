// A released path. The project itself includes the headers below.
#pragma once

#include "physics/analysis/fresnel_number_estimate.hpp"

namespace phaseline {

using RingSurvey = FresnelNumberEstimate;

inline RingSurvey survey_rings(Backend& backend, const Image& hologram, double aspect = 1) {
  return estimate_fresnel_number(backend, hologram, aspect);
}

}  // namespace phaseline
