// One material in the near field: Paganin et al., J. Microsc. 206, 33 (2002).
#include "physics/retrieval/filter_solver.hpp"

#include "core/text.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline {
namespace {

/// The a of Paganin's 1/(1 + a f²), in m².
double lorentzian_width(const Retrieval& retrieval) {
  const OpticalConstants constants = contrast_constants(retrieval);
  return kernels::pi * lambda_z(retrieval, retrieval.geometries.front()) * constants.delta / constants.beta;
}

}  // namespace

Lorentzian paganin_response(const Retrieval& retrieval, FrequencySum squared_frequency) {
  const double width = lorentzian_width(retrieval);
  for (double& term : squared_frequency.along_x) term *= width;
  for (double& term : squared_frequency.along_y) term *= width;
  return {squared_frequency};
}

double paganin_reach(const Retrieval& retrieval, Length pixel) {
  return decay_lengths * std::sqrt(lorentzian_width(retrieval)) / (2 * kernels::pi) / pixel.value();
}

PreparedMethod prepare_paganin(Backend& /*backend*/, const Retrieval& retrieval, const FilterSpec& grid) {
  const FrequencySum terms = squared_frequencies(grid.padding.grid, retrieval.sample_pixel_size());
  return prepare_filter(retrieval, grid, paganin_response(retrieval, terms), Filtered::contrast);
}

RetrievalMethod::Advice near_field_advice(const Retrieval& retrieval) {
  const double number = retrieval.fresnel_number();
  if (!(number < holographic_limit)) return {};
  return {concat("the pixel Fresnel number is ", format_number(number, 3), ", below ", holographic_limit,
                 ": detail finer than about ", format_number(1 / std::sqrt(number), 2),
                 " pixels is holographic, outside the range of ", name_of(retrieval.method),
                 "; the method ctf fits this regime if the object is weak, and nonlinear if it is not")};
}

const RetrievalMethod& methods::paganin() {
  static const RetrievalMethod method{.name = "paganin",
                                      .reach = paganin_reach,
                                      .prepare = prepare_paganin,
                                      .advice = near_field_advice,
                                      .takes_unsharp_mask = true,
                                      .is_local = true};
  return method;
}

}  // namespace phaseline
