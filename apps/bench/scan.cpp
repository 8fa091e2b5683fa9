// T1, and the noise of a scintillator.
#include "apps/bench/bench.hpp"
#include "apps/settings/experiment_file.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::bench {
namespace {

constexpr std::string_view scan_experiment = R"(
source: {energy: 15 keV}
sample:
  - {shape: sphere_pack, count: 1000, radius: {min: 4 um, max: 24 um}, material: PMMA,
     container: {radius: 512 um, length: 1024 um}}
detector: {distance: 5 cm, pixel_size: 1 um, width: 1024, height: 1024, photons: 10000}
simulation: {supersampling: 4}
)";

int angles_for(const Setup& setup) { return setup.on_gpu() ? 360 : 8; }

app::Node scan_for(const Setup& setup) {
  return with_experiment(
      concat(scan_experiment, "scan: {projections: ", angles_for(setup), ", flats: 0, darks: 0}\n"));
}

SimulationPlan plan_for(const Setup& setup, app::Node arguments) {
  return {app::read_experiment(app::Field(arguments.children.front())).experiment,
          simulation_memory(*setup.backend)};
}

/// A projection on one queue, with no wait between its stages. The host works on the next one meanwhile.
double seconds_a_projection(const Setup& setup, const SimulationPlan& plan) {
  const int angles = plan.experiment.scan.projections;
  Simulator simulator(*setup.backend, plan, {}, nullptr);
  return median_seconds(*setup.backend, 3,
                        [&] {
                          for (int index = 0; index < angles; ++index)
                            simulator.run({Exposure::Kind::projection, index});
                        }) /
         angles;
}

/// Each is waited for, so it also pays for the host's work and the launches.
std::vector<Timings::Stage> stages_of_a_projection(const Setup& setup, const SimulationPlan& plan) {
  const int angles = plan.experiment.scan.projections;
  Timings timings;
  Simulator simulator(*setup.backend, plan, {}, &timings);
  simulator.run({Exposure::Kind::projection, 1});
  const std::vector<Timings::Stage> warm_up = timings.stages();
  for (int index = 0; index < angles; ++index) simulator.run({Exposure::Kind::projection, index});
  std::vector<Timings::Stage> stages = timings.stages();
  for (std::size_t i = 0; i < stages.size(); ++i)
    stages[i].seconds = (stages[i].seconds - warm_up[i].seconds) / angles;
  return stages;
}

}  // namespace

void time_scan(const Setup& setup) {
  const Workspace folder(setup);
  const Stopwatch watch;
  run_command(app::commands::simulate(), scan_for(setup), folder / "out", {.device = setup.device});
  report("T1 file to file", watch.seconds() / angles_for(setup));
}

void time_scan_stages(const Setup& setup) {
  const SimulationPlan plan = plan_for(setup, scan_for(setup));
  for (const Timings::Stage& stage : stages_of_a_projection(setup, plan))
    report("T1 " + stage.name, stage.seconds, to_text(plan.sampling.grid));
  report("T1 whole", seconds_a_projection(setup, plan));
}

// T1 behind a scintillator. The cost of its noise is the difference that turning it on makes.
void time_scintillator(const Setup& setup) {
  for (const Spectrum& spectrum :
       {Spectrum{{15.0 * units::keV}}, Spectrum{{15.0 * units::keV}, {25.0 * units::keV}}}) {
    Experiment experiment = plan_for(setup, scan_for(setup)).experiment;
    experiment.source.spectrum = spectrum;
    experiment.detector.sensor =
        ScintillatorSensor{.scintillator = {Material::named("LuAG"), 50.0 * units::um}, .read_noise = 2};
    const SimulationPlan noisy(experiment, simulation_memory(*setup.backend));
    experiment.detector.noise = false;
    const SimulationPlan quiet(experiment, simulation_memory(*setup.backend));
    const std::string name = concat("scintillator, ", counted(spectrum.size(), "line"));
    report(name + ", noise", seconds_a_projection(setup, noisy) - seconds_a_projection(setup, quiet));
    const std::vector<Timings::Stage> stages = stages_of_a_projection(setup, quiet);
    report(name + ", propagation", std::ranges::find(stages, "propagate", &Timings::Stage::name)->seconds);
  }
}

}  // namespace phaseline::bench
