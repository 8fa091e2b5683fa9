#include "physics/analysis/convergence.hpp"

#include "physics/simulation/simulate.hpp"

namespace phaseline {

Convergence measure_convergence(Backend& backend, const SimulationPlan& plan) {
  using Kind = Exposure::Kind;
  Experiment experiment = plan.experiment;
  experiment.detector.noise = false;
  experiment.numerics.tile.reset();
  double empty_beam = 1;
  const auto image_at = [&](int factor) {
    experiment.numerics.supersampling = factor * plan.sampling.per_pixel.width;
    experiment.numerics.supersampling_y = factor * plan.sampling.per_pixel.height;
    const SimulationPlan finer(experiment, simulation_memory(backend));
    Simulator simulator(backend, finer, {}, nullptr);
    const auto mean_frame = [&](Kind kind) {
      simulator.run({kind, 0});
      simulator.require_finite();
      return to_doubles(download(backend, simulator.image()));
    };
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
