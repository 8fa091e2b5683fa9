#include "physics/analysis/simulated_scan.hpp"

#include "core/error.hpp"
#include "physics/tomography/reconstruct.hpp"

namespace phaseline {
namespace {

bool averages_alike(const Corrections& a, const Corrections& b) {
  return a.average == b.average && a.dead_pixel_fraction == b.dead_pixel_fraction &&
         a.flat_components == b.flat_components && a.mask.empty() && b.mask.empty();
}

}  // namespace

Repeats simulate_repeats(Backend& backend, const SimulationPlan& plan, int projections,
                         const std::vector<NoiseSeed>& seeds, const Observer* observer) {
  const ScanPlan& scan = plan.experiment.scan;
  Simulator simulator(backend, plan, {}, nullptr, observer);
  const Image& image = simulator.image();
  const std::size_t bytes = seeds.size() * image.bytes() * (projections + scan.flats + scan.darks);
  if (bytes > available_host_bytes()) {
    throw MemoryError("the frames of all noise seeds need ", format_bytes(static_cast<double>(bytes)),
                      "; use fewer seeds, or a smaller detector");
  }
  Repeats repeats{std::vector<Scan>(seeds.size())};
  const auto expose = [&](Exposure::Kind kind, int frames) {
    std::vector<SharedSource> stacks(seeds.size());
    for (SharedSource& stack : stacks) {
      if (frames > 0) stack = std::make_shared<MemoryFrames>(Image(image.extent(), image.type(), frames));
    }
    for (int index = 0; index < frames; ++index) {
      simulator.run({kind, index});
      for (std::size_t i = 0; i < seeds.size(); ++i) {
        if (i > 0 || seeds[i] != plan.experiment.numerics.seed) simulator.detect({kind, index}, seeds[i]);
        backend.copy(image, stacks[i]->in_memory(index, 1));
      }
      if (kind != Exposure::Kind::projection || index > 0 || simulator.truth().empty()) continue;
      repeats.truth = backend.allocate(image.extent(), image.type(), simulator.truth().frames());
      backend.copy(simulator.truth(), repeats.truth);
    }
    return stacks;
  };
  const auto seen = expose(Exposure::Kind::projection, projections);
  const auto flats = expose(Exposure::Kind::flat, scan.flats);
  const auto darks = expose(Exposure::Kind::dark, scan.darks);
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    repeats.scans[i] = {seen[i], {}, darks[i]};
    if (flats[i]) repeats.scans[i].flats = {{flats[i]}};
  }
  simulator.require_finite();
  repeats.report = {.tally = simulator.tally(),
                    .steepest_phase_slope = simulator.phase_steps().steepest_slope};
  return repeats;
}

const Image& SimulatedScan::radiograph(int input) {
  for (std::size_t next = radiographs_.size(); next < scans_.size(); ++next)
    radiographs_.push_back(upload(*backend_, scans_[next].projections->in_memory(0, 1)));
  return radiographs_[input];
}

const Image& SimulatedScan::retrieved(const Retrieval& retrieval, Observer* observer) {
  const Image& first = radiograph(0);
  if (result_.empty()) result_ = backend_->allocate(first.extent(), first.type(), 1);
  if (is_differential(retrieval.method)) {
    const RetrievalPlan plan(*backend_, retrieval, scans_);
    return run(plan, {upload(*backend_, scans_[0].projections->in_memory(0, plan.group))}, observer);
  }
  // The flat fields come from the scans, below.
  Retrieval flatless = retrieval;
  flatless.corrections.flat_components = 0;
  RetrievalPlan plan(*backend_, flatless, result_.extent());
  if (!corrected_with_ || !averages_alike(*corrected_with_, retrieval.corrections) || retrieval.host) {
    flat_fields_.clear();
    for (const Scan& scan : scans_) flat_fields_.push_back(flat_field_for(*backend_, scan, retrieval));
    corrected_with_ = retrieval.host ? std::nullopt : std::optional(retrieval.corrections);
  }
  plan.flat_fields = flat_fields_;
  return run(plan, radiographs_, observer);
}

const Image& SimulatedScan::run(const RetrievalPlan& plan, const std::vector<Image>& frames,
                                Observer* observer) {
  Retriever retriever(*backend_, plan, 1, observer);
  retriever.run(frames, 0, result_);
  tally_ = retriever.tally();
  reports_ = retriever.take_reports();
  return result_;
}

Image SimulatedScan::slice(const Retrieval& retrieval, const Tomography& tomography, Observer* observer) {
  PartOfProgress silent(observer);
  Reconstructor reconstructor(*backend_, retrieval, tomography, scans_, {&silent});
  const OneSlice made = reconstructor.slice({&silent});
  tally_ = made.report.retrieval.tally;
  reports_ = made.report.retrieval.frames;
  return upload(*backend_, made.image);
}

}  // namespace phaseline
