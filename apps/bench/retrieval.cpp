#include "apps/bench/bench.hpp"

namespace phaseline::bench {
namespace {

SharedSource random_frame(Extent frame, double low, double high, unsigned seed) {
  const Image image(frame, PixelType::float32);
  fill_random<float>(image, low, high, seed);
  return std::make_shared<MemoryFrames>(image);
}

}  // namespace

RetrievalWorkload::RetrievalWorkload(Backend& backend, Extent frame, int frames)
    : retrieval{.energy = 20.0 * units::keV,
                .geometries = {{0.5 * units::m}},
                .pixel_size = {units::um, units::um},
                .delta_beta = 250},
      counts(backend.allocate_staging(frame, PixelType::uint16, frames)),
      scan{std::make_shared<MemoryFrames>(counts),
           {{random_frame(frame, 40000, 40500, 2)}},
           random_frame(frame, 100, 101, 3)} {
  fill_random<std::uint16_t>(counts, 20000, 40000, 1);
}

std::string RetrievalWorkload::check(Backend& backend, int frame, const Image& result, bool fused) const {
  const auto in_double = [&](std::optional<Extent> padded) {
    Retrieval exact = retrieval;
    exact.precision = Precision::float64;
    exact.padded_size = padded;
    Image out(counts.extent(), PixelType::float64);
    MemoryFrames sink(out);
    retrieve(backend, RetrievalPlan(backend, exact, {scan}), {select_frames(scan.projections, {frame})},
             sink);
    return out;
  };
  const std::vector<double> ours = to_doubles(result);
  const std::vector<double> wide = to_doubles(in_double(Extent{2 * counts.width(), 2 * counts.height()}));
  double worst = 0;
  for (std::size_t i = 0; i < ours.size(); ++i)
    worst = std::max(worst, std::abs(std::exp(-ours[i]) - std::exp(-wide[i])));
  if (!(worst <= 1e-4)) throw Error("the padding changes the transmission by ", worst);
  return concat(checked(result, in_double({}), fused), ", padding ", format_number(worst, 2));
}

void time_retrieval(const std::string& name, Extent frame, const Setup& setup) {
  Backend& backend = *setup.backend;
  const int frames = setup.on_gpu() ? 64 : 8 * backend.threads();
  const RetrievalWorkload workload(backend, frame, frames);
  const RetrievalPlan plan(backend, workload.retrieval, {workload.scan});
  const Image out = backend.allocate(frame, PixelType::float32, frames);
  double seconds = 0;
  bool fused = false;
  if (setup.on_gpu()) {
    const Image counts = upload(backend, workload.counts);
    Retriever retriever(backend, plan, frames);
    seconds = median_seconds(backend, 15, [&] { retriever.run({counts}, 0, out); });
    fused = retriever.is_fused();
  } else {
    MemoryFrames sink(out);
    seconds = median_seconds(
        backend, 5, [&] { fused = retrieve(backend, plan, {workload.scan.projections}, sink).fused; });
  }
  report(name, seconds / frames,
         workload.check(backend, frames - 1, download(backend, out.frame(frames - 1)), fused));
}

void time_host_to_host(const Setup& setup) {
  Backend& backend = *setup.backend;
  constexpr Extent frame{2048, 2048};
  const int frames = setup.on_gpu() ? 384 : 32;
  const RetrievalWorkload workload(backend, frame, frames);
  const RetrievalPlan plan(backend, workload.retrieval, {workload.scan});
  const Image out = backend.allocate_staging(frame, PixelType::float32, frames);
  const Image resident = backend.allocate(frame, PixelType::float32, frames);
  report("pinned download", median_seconds(backend, 5, [&] { backend.copy(resident, out); }) / frames);
  MemoryFrames sink(out);
  bool fused = false;
  const double seconds = median_seconds(
      backend, 5, [&] { fused = retrieve(backend, plan, {workload.scan.projections}, sink).fused; });
  report("R1 host to host", seconds / frames,
         workload.check(backend, frames - 1, out.frame(frames - 1), fused));
}

}  // namespace phaseline::bench
