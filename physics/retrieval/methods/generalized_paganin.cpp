// Paganin's filter with the discrete Laplacian of the pixel grid: Paganin et al., J. Opt. 22, 115607 (2020).

#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

PreparedMethod prepare_generalized(Backend& /*backend*/, const Retrieval& retrieval, const FilterSpec& grid) {
  const auto discretise = [](std::vector<double>& terms, Length pixel) {
    const double pi_p = kernels::pi * pixel.value();
    for (double& f2 : terms) f2 = std::pow(std::sin(pi_p * std::sqrt(f2)) / pi_p, 2);
  };
  const Lengths pixel = retrieval.sample_pixel_size();
  FrequencySum terms = squared_frequencies(grid.padding.grid, pixel);
  discretise(terms.along_x, pixel.x);
  discretise(terms.along_y, pixel.y);
  return prepare_filter(retrieval, grid, paganin_response(retrieval, terms), Filtered::contrast);
}

}  // namespace

const RetrievalMethod& methods::generalized_paganin() {
  static const RetrievalMethod method{.name = "generalized-paganin",
                                      .reach = paganin_reach,
                                      .prepare = prepare_generalized,
                                      .advice = near_field_advice,
                                      .takes_unsharp_mask = true,
                                      .is_local = true};
  return method;
}

}  // namespace phaseline
