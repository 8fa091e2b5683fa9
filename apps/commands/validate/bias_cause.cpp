// The causes of a bias, in the order in which each outweighs those after it.
#include "apps/commands/validate/verdict.hpp"
#include "physics/analysis/scan_geometry.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/sample_rays.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::app {
namespace {

/// The materials that the truth of a projection leaves out, if they would explain most of that bias.
Words materials_taken_for_the_truth(const Experiment& experiment, const Recipe& recipe, double rms_bias_um) {
  if (experiment.materials.size() == 1) return {};
  const Image thickness = thickness_in_pixels(experiment);
  const Retrieval& retrieval = recipe.retrieval;
  PixelMap apparent = PixelMap::Zero(thickness.width(), thickness.height());
  Words names;
  for (int index = 0; index < thickness.frames(); ++index) {
    const auto& [name, material] = experiment.materials[index];
    const PixelMap own = to_map(thickness.frame(index));
    if (std::ranges::count(recipe.truth, name) > 0 || material.is_gas() || !(own > 0).any()) continue;
    const OpticalConstants constants = material.at(retrieval.energy);
    apparent +=
        own * (is_differential(retrieval.method) ? constants.delta / contrast_constants(retrieval).delta
                                                 : constants.beta / retrieval.beta.value_or(HUGE_VAL));
    names.push_back(name);
  }
  const bool is_modelled = definition_of(retrieval.method).takes_host;
  return !is_modelled && std::sqrt(apparent.square().mean()) > rms_bias_um / 2 ? names : Words();
}

}  // namespace

BiasCause cause_of_bias(const Study& study, int point, const Outcome& outcome) {
  Node document = study.document_at(point);
  ExperimentFile file = read_experiment(Field(document));
  const Recipe& recipe = study.recipe_at(point);
  const Retrieval& retrieval = recipe.retrieval;
  const SimulationPlan plan = make_plans(file, available_host_bytes())[retrieval.reference_input()];
  const Experiment& experiment = plan.experiment;
  const Assessment found = assess(experiment, plan.beam, plan.sampling);
  const bool is_filter = definition_of(retrieval.method).is_local;

  if (found.is_saturated) return {"the detector is saturated", "spread the photons over more frames", true};
  if (found.has_patterned_optics && !is_differential(retrieval.method))
    return {"the optics in the beam add contrast that this method does not model",
            "take them out of the beam", true};
  const Words others =
      recipe.tomography ? Words() : materials_taken_for_the_truth(experiment, recipe, outcome.rms_bias);
  if (!others.empty()) {
    return {concat("the retrieval takes ", join(others, " and "), " for ", join(recipe.truth, " and ")),
            is_differential(retrieval.method) ? "slices keep the materials apart"
                                              : "the method two-material takes out a host of known "
                                                "thickness, and slices keep the materials apart",
            true};
  }
  if (is_differential(retrieval.method)) {
    return {
        "the pattern does not resolve the refraction at rims, where it has no bound, and integration carries "
        "the error inwards",
        "a bath around the sample softens its rims"};
  }
  const bool is_chosen =
      study.validation().objective == Objective::rmse && study.sweep().varies("retrieval.delta_beta");
  if (const double ratio = retrieval.delta_beta / recipe.own_delta_beta;
      !is_chosen && found.is_homogeneous && (ratio > 1.25 || ratio < 0.8)) {
    return {ratio > 1 ? "delta/beta is too high, which blurs" : "delta/beta is too low, which leaves fringes",
            "the material's own is " + format_number(recipe.own_delta_beta, 4)};
  }
  if (!found.is_homogeneous && !retrieval.host && !(recipe.tomography && recipe.tomography->dense)) {
    const std::string remedy =
        outcome.interface_delta_beta > 0
            ? "the feature's own edges call for retrieval.delta_beta " +
                  format_number(outcome.interface_delta_beta, 3)
            : concat(recipe.tomography ? "reconstruction.dense_material" : "the method two-material",
                     " suits a dense one inside another");
    return {"the materials differ in delta/beta, so some edges are blurred and others keep their fringes",
            remedy, true};
  }
  if (is_filter && !found.is_near_field) {
    return {"the rays bend too far, or the fringes are too many, for a filter of the near field",
            "the method nonlinear models that"};
  }
  if (recipe.tomography && !advice_on(geometry_of(experiment)).empty())
    return {"the angles do not suffice", "take more projections, over a whole half turn"};
  if (!is_filter)
    return {"the method has not reached the truth", "try more iterations or distances, or a support"};
  return {"the detector and the source blur the edges", "the method nonlinear models that blur"};
}

}  // namespace phaseline::app
