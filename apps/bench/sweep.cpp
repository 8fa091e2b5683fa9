#include "apps/bench/bench.hpp"

namespace phaseline::bench {

void time_sweep(const Setup& setup) {
  const Workspace folder(setup);
  const std::string experiment = R"(
source: {energy: 15 keV}
sample: [{shape: sphere_pack, count: 200, radius: {min: 20 um, max: 80 um}, container: {size: 1800 um}, material: PMMA}]
detector: {distance: 5 cm, pixel_size: 1 um, width: 2048, height: 2048}
simulation: {supersampling: 3}
validation: {sweep: {retrieval.delta_beta: {from: 300, to: 5000, steps: 100, spacing: log}}}
)";
  for (const bool noisy : {false, true}) {
    Timings timings;
    app::JobOptions options{.device = setup.device, .overwrite = true, .run = {.timings = &timings}};
    if (noisy) options.overrides = {app::parse_assignment("detector.photons=10000", "--set")};
    const double seconds = median_seconds(*setup.backend, setup.on_gpu() ? 3 : 1, [&] {
      run_command(app::commands::validate(), with_experiment(experiment), folder / "out", options);
    });
    double total = 0;
    for (const Timings::Stage& stage : timings.stages()) total += stage.seconds;
    app::Words shares;
    for (const Timings::Stage& stage : timings.stages())
      shares.push_back(concat(stage.name, " ", std::lround(100 * stage.seconds / total), "%"));
    report(noisy ? "sweep, 3 noise seeds" : "sweep", seconds, join(shares, ", "));
  }
}

}  // namespace phaseline::bench
