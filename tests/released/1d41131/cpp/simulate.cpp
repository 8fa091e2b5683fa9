#include <physics/pipeline/simulate.hpp>

#include "record.hpp"

using namespace phaseline;
using units::cm, units::deg, units::keV, units::um;

namespace {

/// Takes only the last frame.
struct LastFrame : SimulationSink {
  void store(const SimulatedFrame& frame) override {
    MEMBERS(SimulatedFrame, frame, number, exposure, image, truth, fine, wavefield);
    MEMBERS(Exposure, frame.exposure, kind, index);
    record_image("image", frame.image);
    record_image("truth", frame.truth);
    record_all("extras", frame.fine.empty(), frame.wavefield.empty());
  }
  [[nodiscard]] bool has(int number) const override { return number != 3; }
};

}  // namespace

void use_simulate(Backend& backend) {
  Experiment experiment{.source = {{{15.0 * keV}}},
                        .materials = {{"Al", Material::named("Al")}, {"water", Material::named("water")}},
                        .detector = {cm, {um, um}, {20, 16}},
                        .numerics = {2, true, 16}};
  const std::vector<Ball> balls{{{-3.1 * um, um, {}}, 2.6 * um}, {{3.2 * um, {}, {}}, 3.3 * um}};
  const Placement tilted{{{0.3 * um, -0.2 * um, {}}, {{0.3, 1, -0.6}, 25.0 * deg}}};
  for (const Shape& shape : std::vector<Shape>{
           Sphere{5.2 * um}, Ellipsoid{{6.0 * um, 4.0 * um, 3.0 * um}}, Cylinder{3.1 * um, 9.0 * um},
           Box{{9.0 * um, 6.0 * um, 4.0 * um}}, Spheres{balls}, Metaballs{balls},
           Voxels{Image::from(std::vector<std::uint16_t>{2, 0, 2, 2, 1, 2, 0, 2}, {2, 2}),
                  {3.0 * um, 4.0 * um, 2.0 * um},
                  2},
           Mesh({{{0, 0, 0}, {7, 0, 0}, {0, 6, 0}, {0, 0, 5}}, {{0, 2, 1}, {0, 1, 3}, {1, 2, 3}, {0, 3, 2}}},
                um),
           ThicknessMap{from_doubles({1, 2, 3, 5}, {2, 2}, Precision::float64), {5.0 * um, 4.0 * um}},
           Grating{8.0 * um, 2.0 * um, 0.4, Lengths{15.0 * um, 9.0 * um}}, SiemensStar{7.0 * um, 2.0 * um, 3},
           Lens{20.0 * um, 12.0 * um, 2, um}, Aperture{{12.0 * um, 9.0 * um}, 2.0 * um, true}}) {
    experiment.sample = {{shape, 0, {tilted}}};
    record_image("shape", simulate(backend, experiment).projections, 2e-4);
  }

  experiment.sample = {{Sphere{6.2 * um}, 1}, {Sphere{2.3 * um}, 0, {{{{2.0 * um, um, um}}}}, 0}};
  experiment.detector.photons = 1000;
  experiment.detector.noise = false;
  experiment.scan = {2, 1, 1, {}, 180.0 * deg};
  const SimulationPlan plan(experiment, simulation_memory(backend));
  CHECK(plan.sampling.supersampling == 2 && plan.experiment.scan.projections == 2);
  const Simulated scan = simulate(backend, plan);
  MEMBERS(Simulated, scan, projections, flats, darks, truth, report);
  for (const Image& stack : {scan.projections, scan.flats, scan.darks, scan.truth.at(0), scan.truth.at(1)})
    record_image("stack", stack);
  record("phase step", {scan.report.largest_phase_step}, 1e-3);
  [[maybe_unused]] const std::vector<std::string> advice = advice_on(plan, scan.report);
  CHECK(simulate(backend, plan, RunOptions{.batch = 1}).report.frames_made == 4);
  DEFAULTS(SimulationReport, tally, largest_phase_step, frames_made, fused);
  DEFAULTS(Extras, fine, wavefield);

  LastFrame sink;
  simulate(backend, plan, sink);
  simulate(backend, plan, sink, {true, false}, {});
  using Kind = Exposure::Kind;
  const auto kind_of = [&](int number) { return Exposure::numbered(number, experiment.scan).kind; };
  CHECK(kind_of(0) == Kind::dark && kind_of(1) == Kind::flat && kind_of(2) == Kind::projection);
}
