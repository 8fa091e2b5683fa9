#include "physics/analysis/simulated_projection.hpp"

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline {
namespace {

using Kind = Exposure::Kind;

Image expose(Backend& backend, Simulator& simulator, Kind kind, int frames) {
  Image stack(simulator.image().extent(), simulator.image().type(), frames);
  for (int index = 0; index < frames; ++index) {
    simulator.run({kind, index});
    backend.copy(simulator.image(), stack.frame(index));
  }
  simulator.require_finite();
  return stack;
}

bool averages_alike(const Corrections& a, const Corrections& b) {
  return a.average == b.average && a.dead_pixel_fraction == b.dead_pixel_fraction &&
         a.flat_components == b.flat_components && a.mask.empty() && b.mask.empty();
}

}  // namespace

SimulatedProjection::SimulatedProjection(Backend& backend, const SimulationPlan& plan,
                                         const std::vector<std::string>& truth_materials) {
  Simulator simulator(backend, plan, {}, nullptr);
  const Image projection = expose(backend, simulator, Kind::projection, 1);
  radiograph_ = upload(backend, projection);
  scan_.projections = std::make_shared<MemoryFrames>(projection);
  for (int layer = 0; layer < plan.truth_layers; ++layer) {
    if (std::ranges::count(truth_materials, plan.experiment.materials[plan.layer_materials[layer]].name) == 0)
      continue;
    const bool adds = !truth_.empty();
    if (!adds) truth_ = backend.allocate(projection.extent(), projection.type(), 1);
    paste(backend, simulator.truth().frame(layer), truth_, {.add = adds});
  }
  if (truth_.empty()) throw InputError("the sample has none of ", join(truth_materials, ", "));
  const ScanPlan& scan = plan.experiment.scan;
  if (scan.flats > 0)
    scan_.flats = {{std::make_shared<MemoryFrames>(expose(backend, simulator, Kind::flat, scan.flats))}};
  if (scan.darks > 0)
    scan_.darks = std::make_shared<MemoryFrames>(expose(backend, simulator, Kind::dark, scan.darks));
  backend.wait();
}

SimulationRetriever::SimulationRetriever(Backend& backend, std::vector<SimulatedProjection> projections)
    : backend_(&backend),
      projections_(std::move(projections)),
      thickness_(backend.allocate(projections_.at(0).truth().extent(), projections_[0].truth().type(), 1)) {}

const Image& SimulationRetriever::run(const Retrieval& retrieval, Observer* observer) {
  // The flat fields come from the scans, below.
  Retrieval flatless = retrieval;
  flatless.corrections.flat_components = 0;
  RetrievalPlan plan(*backend_, flatless, thickness_.extent());
  if (!corrected_with_ || !averages_alike(*corrected_with_, retrieval.corrections) || retrieval.host) {
    flat_fields_.clear();
    for (const SimulatedProjection& simulated : projections_)
      flat_fields_.push_back(flat_field_for(*backend_, simulated.scan(), retrieval));
    corrected_with_ = retrieval.host ? std::nullopt : std::optional(retrieval.corrections);
  }
  plan.flat_fields = flat_fields_;
  std::vector<Image> frames;
  for (const SimulatedProjection& simulated : projections_) frames.push_back(simulated.radiograph());
  Retriever retriever(*backend_, plan, 1, observer);
  retriever.run(frames, 0, thickness_);
  tally_ = retriever.tally();
  reports_ = retriever.take_reports();
  return thickness_;
}

Convergence measure_convergence(Backend& backend, const SimulationPlan& plan) {
  Experiment experiment = plan.experiment;
  experiment.detector.noise = false;
  experiment.numerics.tile.reset();
  double empty_beam = 1;
  const auto image_at = [&](int factor) {
    experiment.numerics.supersampling = factor * plan.sampling.per_pixel.width;
    experiment.numerics.supersampling_y = factor * plan.sampling.per_pixel.height;
    const SimulationPlan finer(experiment, simulation_memory(backend));
    Simulator simulator(backend, finer, {}, nullptr);
    const auto mean_frame = [&](Kind kind) { return to_doubles(expose(backend, simulator, kind, 1)); };
    empty_beam = std::ranges::max(mean_frame(Kind::flat)) - std::ranges::max(mean_frame(Kind::dark));
    return mean_frame(Kind::projection);
  };
  Convergence result{{2 * plan.sampling.per_pixel.width, 2 * plan.sampling.per_pixel.height}};
  const std::vector<double> fine = image_at(2);
  const std::vector<double> coarse = image_at(1);
  for (std::size_t i = 0; i < fine.size(); ++i) {
    const double change = std::abs(fine[i] - coarse[i]) / empty_beam;
    result.rms += change * change / static_cast<double>(fine.size());
    result.largest = std::max(result.largest, change);
  }
  result.rms = std::sqrt(result.rms);
  return result;
}

}  // namespace phaseline
