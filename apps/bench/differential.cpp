#include "apps/bench/bench.hpp"
#include "core/io/stack.hpp"
#include "core/operations.hpp"

namespace phaseline::bench {
namespace {

/// Counts with a contrast of about a fifth, in speckles of about five pixels.
Image random_speckle(Backend& backend, Extent frame, int positions) {
  const Image noise(frame, PixelType::float32, positions);
  fill_random<float>(noise, -7000, 27000, 1);
  return download(backend, decimate(backend, noise, {1, 1}, {.sigma_x = 1.5, .sigma_y = 1.5}));
}

}  // namespace

/// The sample dims the speckle and moves it by a whole pixel, which is then known exactly.
void time_speckle(const Setup& setup) {
  constexpr Extent frame{2048, 2048};
  constexpr int positions = 10;
  Backend& backend = *setup.backend;
  const Image reference = random_speckle(backend, frame, positions);
  const Image sample = pad(backend, crop(backend, reference, {{}, {frame.width - 1, frame.height}}), frame,
                           {.origin = Offset{1, 0}});
  paste(backend, sample, sample, {.weight = 0.8});
  const Retrieval retrieval{.method = Method::speckle,
                            .energy = 20.0 * units::keV,
                            .geometries = {{units::m}},
                            .pixel_size = {units::um, units::um},
                            .quantity = Quantity::all,
                            .padding = Border::periodic,
                            .pattern = {.knows_integral = false}};
  const SharedSource flats = std::make_shared<MemoryFrames>(reference);
  const RetrievalPlan plan(backend, retrieval, {Scan{flats, {{flats}}}});
  Retriever retriever(backend, plan, 1);
  const Image out = backend.allocate(frame, PixelType::float32, plan.images_from(positions));
  const double seconds =
      median_seconds(backend, setup.on_gpu() ? 15 : 3, [&] { retriever.run({sample}, 0, out); });

  const auto along_x =
      std::ranges::find(plan.outputs, "refraction-x", &NamedOutput::name) - plan.outputs.begin();
  const Image inner =
      crop(backend, out.frame(static_cast<int>(along_x)), {{16, 16}, {frame.width - 32, frame.height - 32}});
  double worst = 0;
  for (const double shift : to_doubles(download(backend, inner)))
    worst = std::max(worst, std::abs(shift - 1));
  if (!(worst < 0.02)) throw Error("a shift is wrong by ", worst, " pixels");
  report("K1", seconds, concat(names_of(plan.outputs), "; shifts within ", format_number(worst, 2), " px"));
}

/// From the experiment to its files, with the flats, the noise and the ground truth.
void time_interferometer(const Setup& setup) {
  const app::Node arguments = with_experiment(R"(
source:
  tube: {anode: W, voltage: 60 kV, current: 10 mA}
  filters: {material: Al, thickness: 2 mm}
  distance: 1 m
  size: 400 um
sample:
  - {name: rod, shape: cylinder, radius: 15 mm, material: PMMA}
  - {shape: sphere, radius: 6 mm, material: water, inside: rod}
optics:
  - {name: G0, shape: grating, period: 20 um, thickness: 100 um, material: Au, position: {z: -95 cm}}
  - {name: G1, shape: grating, period: 4 um, material: Ni, phase_shift: 90 deg, design_energy: 31 keV, position: {z: 5 cm}}
  - {name: G2, shape: grating, period: 5 um, thickness: 100 um, material: Au, position: {z: 30 cm}}
detector: {distance: 30 cm, pixel_size: 50 um, width: 1024, height: 1024, exposure: 1 s}
scan: {stepping: {optic: G2, steps: 8}}
)");
  const Workspace folder(setup);
  const auto simulate = [&] {
    run_command(app::commands::simulate(), arguments, folder / "out", {.device = setup.device});
  };
  const auto check = [&] {
    const SharedSource flats = io::open_stack({(folder / "out" / "flats").string()}).recording.stored;
    const double bright = to_doubles(flats->read(0))[0];
    const double dark = to_doubles(flats->read(4))[0];
    if (!(std::abs(bright - dark) > 0.1 * (bright + dark))) throw Error("the flats show no stepping curve");
  };
  report("Talbot-Lau of 1024², 8 steps", seconds_to_write(setup, folder / "out", simulate, check));
}

}  // namespace phaseline::bench
