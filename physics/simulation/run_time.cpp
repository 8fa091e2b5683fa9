#include "physics/simulation/run_time.hpp"

#include "physics/simulation/simulator.hpp"

namespace phaseline {
namespace {

/// Seconds for each sample of a wave from one plane to the next, of a projection of the bodies, and of a
/// detected pixel; and for a wave of any size. scripts/fits/run_time.py compares the result with the clock.
struct Costs {
  double propagation;
  double projection;
  double detection;
  double launch;
  /// For each sample, line and term of a sum of diffraction orders.
  double order;
};

constexpr Costs on_one_core{8e-9, 8e-9, 4e-8, 3e-5, 1e-9};
constexpr Costs on_gpu{2e-11, 1e-11, 5e-10, 3e-5, 2e-12};
/// The blurs of a term take as long as so many lines.
constexpr double lines_per_blur = 30;

}  // namespace

RunTime estimate_run_time(const SimulationPlan& plan) {
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const ScanPlan& scan = experiment.scan;
  const auto exposures = [&](Exposure::Kind kind, int frames) {
    return std::ceil(1.0 * frames / frames_per_look(experiment, kind));
  };
  const double moments =
      static_cast<double>(sampling.tiles().size()) * plan.coherence.point_count() *
      (1.0 * exposures(Exposure::Kind::projection, scan.projections) * sampling.time_steps +
       exposures(Exposure::Kind::flat, scan.flats));
  const double planes = experiment.numerics.slices + static_cast<double>(plan.planes.size());
  const double waves = moments * planes * static_cast<double>(plan.beam.lines().size());
  const auto samples = static_cast<double>(sampling.grid.area());
  const double pixels =
      static_cast<double>(sampling.detector.area()) * (scan.projections + scan.flats + scan.darks);
  const auto seconds = [&](const Costs& costs) {
    if (plan.orders) {
      const auto terms = static_cast<double>(plan.orders->terms().size());
      const double per_sample =
          costs.order * (static_cast<double>(plan.beam.lines().size()) + lines_per_blur);
      return moments * terms *
                 (static_cast<double>(sampling.window.extent.area()) * per_sample + 4 * costs.launch) +
             moments * plan.layers() * samples * costs.projection + pixels * costs.detection;
    }
    return waves * (samples * costs.propagation + costs.launch) +
           moments * planes * plan.layers() * samples * costs.projection + pixels * costs.detection;
  };
  return {seconds(on_one_core), seconds(on_gpu)};
}

}  // namespace phaseline
