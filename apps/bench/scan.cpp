// T1, and the projection of a large mesh.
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

/// A torus of 2 · around · across triangles.
TriangleMesh torus(double radius, double tube, int around, int across) {
  TriangleMesh mesh;
  const auto index = [&](int i, int j) { return i % around * across + j % across; };
  for (int i = 0; i < around; ++i) {
    for (int j = 0; j < across; ++j) {
      const double u = 2 * kernels::pi * i / around;
      const double v = 2 * kernels::pi * j / across;
      mesh.vertices.push_back({(radius + tube * std::cos(v)) * std::cos(u),
                               (radius + tube * std::cos(v)) * std::sin(u), tube * std::sin(v)});
      mesh.triangles.push_back({index(i, j), index(i + 1, j), index(i + 1, j + 1)});
      mesh.triangles.push_back({index(i, j), index(i + 1, j + 1), index(i, j + 1)});
    }
  }
  return mesh;
}

}  // namespace

void time_scan(const Setup& setup) {
  const Workspace folder(setup);
  const Stopwatch watch;
  run_command(app::commands::simulate(), scan_for(setup), folder / "out", {.device = setup.device});
  report("T1 file to file", watch.seconds() / angles_for(setup));
}

// One queue, waited for after each stage; so a stage also pays for the host's work and the launches.
void time_scan_stages(const Setup& setup) {
  Backend& backend = *setup.backend;
  const int angles = angles_for(setup);
  app::Node document = scan_for(setup);
  const SimulationPlan plan(app::read_experiment(app::Field(document.children.front())).experiment,
                            simulation_memory(backend));
  Timings timings;
  Simulator simulator(backend, plan, {}, &timings);
  for (int index = 0; index < angles; ++index) simulator.run({Exposure::Kind::projection, index});
  for (const Timings::Stage& stage : timings.stages())
    report("T1 " + stage.name, stage.seconds / angles, to_text(plan.sampling.grid));
}

void time_mesh(const Setup& setup) {
  Backend& backend = *setup.backend;
  constexpr double radius = 1300;
  constexpr double tube = 700;
  const std::vector<Body> bodies{
      {Mesh(torus(radius, tube, 1000, 500), units::um), 0, {{{{}, {{1, 2, 0}, 30.0 * units::deg}}}}}};
  const View view{SampleGrid::centred({4096, 4096}, {units::um, units::um}), {{0}}};
  const Image thickness = backend.allocate(view.grid.extent, PixelType::float32, 1);
  Projector projector(backend, bodies, 1);
  const double seconds = median_seconds(backend, 5, [&] { projector.run(view, thickness); });
  double volume = 0;
  for (const double value : to_doubles(download(backend, thickness))) volume += value;
  const double error = volume / (2 * kernels::pi * kernels::pi * radius * tube * tube) - 1;
  if (!(std::abs(error) < 1e-4)) throw Error("the projected volume is out by ", error);
  report("mesh of a million triangles", seconds, concat("volume error ", format_number(error, 2)));
}

}  // namespace phaseline::bench
