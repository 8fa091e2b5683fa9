#include "physics/retrieval/band.hpp"

#include "core/fourier/lengths.hpp"
#include "core/fourier/radiograph.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {

void narrow_to_band(Retrieval& retrieval, std::vector<Scan>& scans) {
  const RetrievalMethod& method = definition_of(retrieval.method);
  const bool wraps = retrieval.padding == Border::periodic && method.retrieves_phase;
  const bool fits_flats = retrieval.corrections.flat_components != 0;
  if (!retrieval.region || fits_flats || !method.is_local || wraps || retrieval.padded_size) return;
  const Extent frame = scans[0].projections->format().extent;
  validate(retrieval, frame);

  // A repair looks this far for a good pixel, and a zinger's median a little further.
  constexpr double least_margin = kernels::Radiographs<float>::repair_reach + 2;
  const double reach = method.reach(retrieval, retrieval.sample_pixel_size().y) +
                       (retrieval.unsharp ? 4 * retrieval.unsharp->sigma_px : 0);
  const auto margin =
      static_cast<int>(std::ceil(std::min<double>(std::max(reach, least_margin), frame.height)));
  std::optional<Region>& beam = retrieval.corrections.empty_beam;
  int top = frame.height;
  int bottom = 0;
  for (const Region& needed : {*retrieval.region, beam.value_or(*retrieval.region)}) {
    top = std::min(top, std::max(needed.origin.y - margin, 0));
    bottom = std::max(bottom, std::min(needed.origin.y + needed.extent.height + margin, frame.height));
  }
  const int rows = bottom - top;
  if (4 * rows > 3 * frame.height) return;

  // Between two cuts the margins do the padding's work.
  if (top > 0 && bottom < frame.height && method.retrieves_phase)
    retrieval.padded_size = {padded_size(retrieval, frame).width, fast_length(rows)};
  retrieval.region->origin.y -= top;
  if (beam) beam->origin.y -= top;
  const auto narrow = [&](SharedSource& source) {
    if (source && source->format().extent == frame) source = select_rows(source, top, rows);
  };
  const auto narrow_image = [&](Image& image) {
    if (image.extent() == frame)
      image = select_rows(std::make_shared<MemoryFrames>(image), top, rows)->read(0);
  };
  narrow_image(retrieval.corrections.mask);
  if (retrieval.host) narrow_image(retrieval.host->total_thickness_um);
  for (Scan& scan : scans) {
    if (scan.darks) require_reference(*scan.darks, frame, "darks", "projections");
    narrow(scan.projections);
    narrow(scan.darks);
    for (FlatSeries& flats : scan.flats) {
      require_reference(*flats.frames, frame, "flats", "projections");
      narrow(flats.frames);
    }
  }
}

}  // namespace phaseline
