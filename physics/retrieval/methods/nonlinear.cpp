// The object whose images, under the full Fresnel model, are nearest to those measured.
#include "physics/optics/optics.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/fit/solvers.hpp"

namespace phaseline {
namespace {

double nonlinear_reach(const Retrieval& retrieval, Length pixel) {
  return fits_holograms(retrieval) ? fringe_margin(retrieval, pixel) : paganin_reach(retrieval, pixel);
}

PreparedMethod prepare_nonlinear(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid) {
  return (fits_holograms(retrieval) ? prepare_holographic_fit : prepare_near_field_fit)(backend, retrieval,
                                                                                        grid);
}

std::size_t nonlinear_bytes(const Retrieval& retrieval, Extent frame) {
  return (fits_holograms(retrieval) ? holographic_fit_bytes : near_field_fit_bytes)(retrieval, frame);
}

std::vector<Parameter> nonlinear_parameters(Retrieval& retrieval) {
  NonlinearOptions& options = retrieval.nonlinear;
  const char* steps_help = "The most steps of the fit: 50, or 300 for holograms";
  const char* tv_help = "How strongly to smooth noise; auto follows its size";
  return {{"iterations", &options.iterations, {1, 100000}, steps_help, Presence::stated},
          {"tv_weight", &options.tv_weight, {0, 1e6}, tv_help, Presence::stated},
          non_negative_parameter(retrieval, Presence::stated),
          align_parameter(retrieval, Presence::optional),
          {"free_absorption", &options.free_absorption, {}, "Fit the absorption apart from the phase"},
          {"save_residual", &options.saves_residual, {}, "Also give each image less its model"}};
}

std::vector<NamedOutput> nonlinear_outputs(const Retrieval& retrieval) {
  std::vector<NamedOutput> outputs = quantity_output(retrieval);
  const std::size_t inputs = retrieval.nonlinear.saves_residual ? retrieval.geometries.size() : 0;
  for (std::size_t input = 0; input < inputs; ++input)
    outputs.push_back({inputs == 1 ? "residual" : concat("residual", input + 1), ""});
  return outputs;
}

}  // namespace

bool fits_holograms(const Retrieval& retrieval) {
  return retrieval.fresnel_number() < holographic_limit || retrieval.geometries.size() > 1 ||
         retrieval.is_pure_phase() || retrieval.nonlinear.free_absorption || retrieval.support.is_used();
}

const RetrievalMethod& methods::nonlinear() {
  static const RetrievalMethod method{.name = "nonlinear",
                                      .reach = nonlinear_reach,
                                      .prepare = prepare_nonlinear,
                                      .advice = no_advice,
                                      .parameters = nonlinear_parameters,
                                      .bytes = nonlinear_bytes,
                                      .outputs = nonlinear_outputs,
                                      .is_holographic = true,
                                      .models_blur = true,
                                      .expects_blur = true,
                                      .is_iterative = true};
  return method;
}

}  // namespace phaseline
