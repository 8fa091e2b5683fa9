// A material within another of known total thickness: Beltran et al., Opt. Express 18, 6423 (2010). It is
// Paganin's filter for their difference, on frames divided by what the host alone would transmit.

#include "core/error.hpp"
#include "physics/retrieval/filter_solver.hpp"
#include "physics/retrieval/hardening.hpp"

namespace phaseline {
namespace {

void check_host(const Retrieval& retrieval, Extent frame) {
  require(retrieval.host && retrieval.beta,
          "two-material retrieval needs delta and beta of both the material and its host");
  require(
      retrieval.hardening.empty() || retrieval.hardening.size() == retrieval.host->hardening.size(),
      "with a spectrum, two-material retrieval needs the host's material by name, since its delta and beta "
      "hold for one energy only");
  const OpticalConstants excess = excess_over_host(retrieval);
  const double ratio = excess.delta / excess.beta;
  require(ratio > 0 && std::isfinite(ratio),
          "two-material retrieval needs a material whose delta and beta are both above, or both below, its "
          "host's; the ratio of the differences is ",
          ratio);
  require(has_one_sign_of_contrast(retrieval),
          "the material absorbs more than its host at some energies of the spectrum and less at others, so a "
          "transmission does not fix its thickness");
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
