#include "physics/retrieval/shift_smoothing.hpp"

#include "physics/retrieval/retrieve.hpp"

namespace phaseline {

void settle_shifts(Backend& backend, Retrieval& retrieval, const std::vector<Scan>& scans,
                   const RunOptions& options) {
  Alignment& alignment = retrieval.alignment;
  if (alignment.smoothing == 0 || !alignment.shifts.empty()) return;
  // The cheapest retrieval that aligns.
  const Retrieval linear{.method = Method::ctf,
                         .energy = retrieval.energy,
                         .geometries = retrieval.geometries,
                         .pixel_size = retrieval.pixel_size,
                         .delta_beta = retrieval.delta_beta,
                         .quantity = Quantity::phase,
                         .padding = Border::periodic,
                         .region = Region{{}, {1, 1}},
                         .psf_fwhm = retrieval.psf_fwhm,
                         .source_size = retrieval.source_size,
                         .corrections = retrieval.corrections,
                         .precision = retrieval.precision};
  std::vector<SharedSource> projections(scans.size());
  std::ranges::transform(scans, projections.begin(), &Scan::projections);
  PartOfProgress silent(options.observer);
  const RetrievalReport report = retrieve(
      backend, RetrievalPlan(backend, linear, scans), projections, [](int /*index*/) { return true; },
      [](Backend& /*queue*/, int /*index*/, const Image& /*image*/) {}, {&silent});
  ShiftTable measured(projections[0]->frames());
  for (const FrameReport& frame : report.frames) measured[frame.frame] = frame.shifts;
  alignment.shifts = smooth_shifts(measured, alignment.smoothing);
}

}  // namespace phaseline
