#include <physics/fringe_survey.hpp>

#include "record.hpp"

using namespace phaseline;
using units::cm, units::keV, units::um;

void use_fringe_survey(Backend& backend, const Image& radiograph) {
  const FringeSurvey survey = survey_fringes(
      backend, radiograph, {.energy = 15.0 * keV, .geometries = {{cm}}, .pixel_size = {um, um}});
  record("fringes", {survey.delta_beta.value_or(0), survey.range[0], survey.range[1]}, 0.02);
  CHECK(survey.doubt.empty() && survey.ratios.size() == survey.votes.size() &&
        survey.fringed_share(1) > survey.fringed_share(1e5));
  DEFAULTS(FringeSurvey, ratios, votes, noise, delta_beta, range, doubt);
}
