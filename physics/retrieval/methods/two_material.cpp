// A material within another of known total thickness: Beltran et al., Opt. Express 18, 6423 (2010). It is
// Paganin's filter for their difference, on frames divided by what the host alone would transmit.

#include "core/error.hpp"
#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

void check_host(const Retrieval& retrieval, Extent frame) {
  require(retrieval.host && retrieval.beta,
          "two-material retrieval needs delta and beta of both the material and its host");
  require(retrieval.hardening.empty(), "two-material retrieval takes one energy, not a spectrum");
  const OpticalConstants host = retrieval.host->constants;
  const double ratio = (retrieval.delta_beta * *retrieval.beta - host.delta) / (*retrieval.beta - host.beta);
  require(ratio > 0 && std::isfinite(ratio),
          "two-material retrieval needs a material whose delta and beta are both above, or both below, its "
          "host's; the ratio of the differences is ",
          ratio);
  const Image& total = retrieval.host->total_thickness_um;
  require(total.size() == 1 || (total.extent() == frame && total.frames() == 1),
          "the total thickness must be one length, or one frame of ", frame);
}

}  // namespace

const RetrievalMethod& methods::two_material() {
  static const RetrievalMethod method{.name = "two-material",
                                      .reach = paganin_reach,
                                      .prepare = prepare_paganin,
                                      .advice = near_field_advice,
                                      .check = check_host,
                                      .takes_unsharp_mask = true,
                                      .takes_host = true,
                                      .is_local = true};
  return method;
}

}  // namespace phaseline
