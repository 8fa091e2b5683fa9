#include <physics/ring_survey.hpp>

#include "record.hpp"

using namespace phaseline;

void use_ring_survey(Backend& backend, const Image& hologram) {
  const RingSurvey survey = survey_rings(backend, hologram);
  record("rings", {survey.fresnel_number.value_or(0), survey.rings}, 0.01);
  CHECK(survey.doubt.empty() && survey.fresnel_number == survey_rings(backend, hologram, 1).fresnel_number);
  DEFAULTS(RingSurvey, squared_frequency, log_power, candidates, scores, fresnel_number, rings, doubt);
}
