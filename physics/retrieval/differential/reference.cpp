#include "physics/retrieval/differential/reference.hpp"

#include "core/error.hpp"
#include "physics/correction/screening.hpp"
#include "physics/retrieval/differential/carriers.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {
namespace {

SharedSource all_flats(const Scan& scan) {
  std::vector<SharedSource> series(scan.flats.size());
  std::ranges::transform(scan.flats, series.begin(), &FlatSeries::frames);
  return concatenate(series);
}

/// Without those that have under half the light of the brightest, as when a shutter failed.
SharedSource well_lit(const SharedSource& repeats, int threads) {
  if (repeats->frames() < 2) return repeats;
  const std::vector<CoarseFrame> coarse = coarse_frames(*repeats, threads);
  const double brightest = std::ranges::max(coarse, {}, &CoarseFrame::level).level();
  std::vector<int> kept;
  for (int i = 0; i < repeats->frames(); ++i) {
    if (brightest <= 0 || !(coarse[i].level() < brightest / 2)) kept.push_back(i);
  }
  return select_frames(repeats, kept);
}

/// The average of each step over the repeats of a series.
Image average_steps(const SharedSource& flats, int steps, Average average, int threads) {
  Image stack(flats->format().extent, PixelType::float64, steps);
  for (int step = 0; step < steps; ++step) {
    std::vector<int> repeats;
    for (int frame = step; frame < flats->frames(); frame += steps) repeats.push_back(frame);
    MemoryFrames(stack).write(
        step, average_frames(*well_lit(select_frames(flats, repeats), threads), average, threads));
  }
  return stack;
}

/// Gains that undo the division by that mean of the flats, so that only one number scales the frames. The
/// mean still tells which pixels are dead.
std::vector<double> gains_against(const Image& mean, const Scan& scan, Average average, int threads) {
  std::vector<double> gains = to_doubles(mean);
  const std::vector<double> dark =
      scan.darks ? to_doubles(average_frames(*scan.darks, average, threads)) : std::vector{0.0};
  double sum = 0;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    gains[i] -= dark[dark.size() == 1 ? 0 : i];
    sum += gains[i] > 0 ? gains[i] : 0;
  }
  for (double& gain : gains) gain *= static_cast<double>(gains.size()) / sum;
  return gains;
}

}  // namespace

void settle_pattern(Retrieval& retrieval, const Scan& scan) {
  if (!is_differential(retrieval.method)) return;
  Pattern& pattern = retrieval.pattern;
  require(!scan.flats.empty() && scan.flats[0].frames->format().extent.area() > 1, "the method ",
          name_of(retrieval.method), " needs flats: the same frames without the sample");
  const Extent frame = scan.flats[0].frames->format().extent;
  if (scan.darks) require_reference(*scan.darks, frame, "darks", "flats");
  if (retrieval.method == Method::single_grid && pattern.steps == 0) pattern.steps = 1;
  if (pattern.steps == 0)
    pattern.steps = pattern.positions.empty() ? scan.flats[0].frames->frames()
                                              : static_cast<int>(pattern.positions.size());
  for (const FlatSeries& series : scan.flats) {
    require_reference(*series.frames, frame, "flats", "first flats");
    require(series.frames->frames() % pattern.steps == 0, "there are ",
            counted(series.frames->frames(), "flat"), ", which is no whole number of series of ",
            pattern.steps, " steps");
  }
  if (retrieval.method == Method::single_grid && pattern.carriers.empty())
    pattern.carriers = find_carriers(scan.flats[0].frames->read(0));
}

FlatField take_references(Backend& backend, const Scan& scan, Retrieval& retrieval) {
  Pattern& pattern = retrieval.pattern;
  Corrections corrections = retrieval.corrections;
  corrections.empty_beam.reset();
  const int threads = backend.threads();
  require_reference(*scan.flats[0].frames, scan.projections->format().extent, "flats", "projections");
  const bool has_open_beam = !pattern.open_beam.empty();
  const Image divisor =
      has_open_beam ? pattern.open_beam : average_frames(*all_flats(scan), Average::mean, threads);
  const std::vector<double> gains =
      has_open_beam ? std::vector<double>() : gains_against(divisor, scan, corrections.average, threads);
  Scan levelled{scan.projections, {{std::make_shared<MemoryFrames>(divisor)}}, scan.darks};
  const FlatField of_flats(backend, levelled, corrections, retrieval.precision, gains);

  Corrector corrector(backend, {.frame = divisor.extent(),
                                .precision = retrieval.precision,
                                .geometries = retrieval.geometries,
                                .flat_fields = {of_flats},
                                .corrections = corrections,
                                .needs = {.whole_frames = true},
                                .group = pattern.steps});
  pattern.references.clear();
  std::vector<FlatSeries> sets = scan.flats;
  if (!corrections.interpolate_flats) sets = {FlatSeries{all_flats(scan)}};
  for (const FlatSeries& series : sets) {
    const Image counts =
        upload(backend, average_steps(series.frames, pattern.steps, corrections.average, threads));
    const Image corrected = corrector.run({counts}, 0).frames;
    const Image kept = backend.allocate(corrected.extent(), corrected.type(), pattern.steps);
    backend.copy(corrected, kept);
    backend.wait();
    pattern.references.push_back({kept, series.position});
  }
  levelled.flux = scan.flux;
  return scan.flux.empty() ? of_flats : FlatField(backend, levelled, corrections, retrieval.precision, gains);
}

}  // namespace phaseline
