// The client of phaseline.hpp, which also runs the client of each header that it lists.
// Prints their results, and compares them with those in the file that its argument names.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <phaseline.hpp>
#include <sstream>

#include "record.hpp"

using namespace phaseline;
using units::cm, units::keV, units::um;

void use_backend(Backend& backend);
void use_chain(Backend& backend);
void use_cpu_backend();
void use_cuda_backend(Backend& backend);
void use_error();
void use_experiment();
void use_frames();
void use_fringe_survey(Backend& backend, const Image& radiograph);
void use_image();
void use_material();
void use_metrics(Backend& backend);
void use_operations(Backend& backend);
void use_optics(Backend& backend);
void use_retrieval();
void use_retrieve(Backend& backend);
void use_ring_survey(Backend& backend, const Image& hologram);
void use_simulate(Backend& backend);
void use_units();

namespace {

std::ifstream recorded;
int failures = 0;

struct Impatient : Observer {
  [[nodiscard]] bool should_stop() const override { return true; }
};

/// From an experiment to the error of its retrieval, and then to the surveys of two radiographs.
void use_everything(Backend& backend) {
  const Material metal = Material::named("Al");
  Experiment experiment{.source = {.spectrum = {{15.0 * keV}}},
                        .materials = {{"Al", metal}},
                        .sample = {{Sphere{30.2 * um}}},
                        .detector = {cm, {um, um}, {128, 128}},
                        .numerics = {.supersampling = 4, .margin = 16}};
  const Simulated images = simulate(backend, experiment);
  const OpticalConstants constants = metal.at(15.0 * keV);
  const Retrieval paganin{.energy = 15.0 * keV,
                          .geometries = {{cm}},
                          .pixel_size = {um, um},
                          .delta_beta = constants.delta / constants.beta,
                          .beta = constants.beta};
  const Image thickness = retrieve(backend, paganin, images.projections);
  record_image("thickness", thickness, 3e-4);
  record("error", {Yardstick(backend, images.truth[0]).measure(upload(backend, thickness)).rmse_um}, 0.01);
  record_image(
      "binned",
      download(backend, filter(backend, crop(backend, thickness, {{32, 32}, {64, 64}}), {steps::Bin{}})),
      3e-4);
  use_fringe_survey(backend, images.projections);

  experiment.sample = {{pack_spheres({150, 0.6 * um, 1.2 * um, Box{{120.0 * um, 120.0 * um, 9.0 * um}}})}};
  experiment.detector.distance = 40.0 * cm;
  experiment.numerics = {.supersampling = 2, .padded = false};
  use_ring_survey(backend, simulate(backend, experiment).projections);

  CHECK_THROWS(InputError, Material::named("no such thing"))
  CHECK_THROWS(InputError, retrieve(backend, Retrieval{}, thickness))
  CHECK_THROWS(InputError, filter(backend, thickness, {steps::Crop{{{0, 0}, {999, 1}}}}))
  CHECK_THROWS(InputError, parse_quantity<Energy>("5 cm"))
  Impatient observer;
  const SimulationPlan plan(experiment, simulation_memory(backend));
  CHECK_THROWS(Interrupted, simulate(backend, plan, {.observer = &observer}))
  CHECK_THROWS(MemoryError, SimulationPlan(experiment, 1))
  CHECK_THROWS(DeviceError, make_cuda_backend(999))
}

}  // namespace

void check(bool holds, const char* claim) {
  if (holds) return;
  std::cerr << "FAILED: " << claim << '\n';
  ++failures;
}

void record(const std::string& name, const std::vector<double>& values, double tolerance, double scale) {
  std::cout << name << " =";
  for (const double value : values) std::cout << ' ' << value;
  std::cout << std::endl;
  if (!recorded.is_open()) return;
  std::string line;
  std::getline(recorded, line);
  bool same = line.starts_with(name + " =");
  std::istringstream numbers(line.substr(line.find('=') + 1));
  double expected = 0;
  for (const double value : values)
    same = same && numbers >> expected &&
           std::abs(value - expected) <= tolerance * std::max(std::abs(expected), scale);
  check(same && !(numbers >> expected), ("the release gave " + line).c_str());
}

int main(int count, char** words) {
  const char* device = std::getenv("PHASELINE_TEST_DEVICE");
  std::unique_ptr<Backend> backend;
  try {
    backend = device != nullptr && std::string(device) == "cuda" ? make_cuda_backend() : make_cpu_backend();
  } catch (const DeviceError& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return 77;
  }
  if (count > 1) recorded.open(words[1]);
  CHECK(count == 1 || recorded.is_open());
  std::cout.precision(9);
  for (const auto use : {use_cpu_backend, use_error, use_experiment, use_frames, use_image, use_material,
                         use_retrieval, use_units})
    use();
  for (const auto use : {use_backend, use_chain, use_cuda_backend, use_metrics, use_operations, use_optics,
                         use_retrieve, use_simulate, use_everything})
    use(*backend);
  CHECK(recorded.peek() == EOF);
  return failures == 0 ? 0 : 1;
}
