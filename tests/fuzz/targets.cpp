#include "tests/fuzz/targets.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "apps/settings/experiment_file.hpp"
#include "apps/settings/steps.hpp"
#include "apps/settings/tables.hpp"
#include "apps/settings/validation_section.hpp"
#include "core/io/edf.hpp"
#include "core/io/mesh.hpp"
#include "core/io/png.hpp"
#include "core/io/table.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::fuzz {
namespace {

/// A file in memory, for the readers that take a path.
io::Path scratch_file() {
  static const int descriptor = memfd_create("fuzz", 0);
  return concat("/proc/self/fd/", descriptor);
}

void read_experiment(const std::string& bytes) {
  // Paths lead nowhere, and packing many spheres is slow by design.
  if (bytes.find("count") != std::string::npos || bytes.find("file") != std::string::npos) return;
  app::Node document = app::parse_yaml(bytes, {.name = "fuzz.yaml", .folder = "/nonexistent"});
  app::read_experiment(app::Field(document));
  app::read_outline(app::Field(document));
  app::validation_section().read(app::Field(document)["validation"]);
  static_cast<void>(app::to_yaml(document));
}

void read_spectrum(const std::string& bytes) {
  app::Node settings;
  app::Field(settings)["file"].set(file_with(bytes));
  app::read_spectrum(app::Field(settings)["file"], app::Field(settings));
}

void read_constants(const std::string& bytes) {
  app::Node settings;
  app::Field(settings)["table"].set(file_with(bytes));
  static_cast<void>(
      app::read_material_table(app::Field(settings)["table"], app::Field(settings)).at(15.0 * units::keV));
}

std::string small_tiff() {
  io::write_tiff(scratch_file(), Image::from(std::vector<std::uint16_t>(24, 7), {4, 3}),
                 {.acquisition = {.pixel_size = Lengths{units::um, units::um}}});
  return io::read_file(scratch_file(), 4096);
}

constexpr const char* experiment = R"(materials: {a: {formula: C5H8O2, density: 1.19 g/cm3}}
source: {energy: 15 keV, bandwidth: 2 %, distance: 3 m, size: {x: 9 um, y: 1 um}, filters: [{material: Al, thickness: 1 um}]}
sample:
  - &tube {name: t, shape: cylinder, radius: 9 um, material: a, rotation: {axis: [0, 1, 1], angle: 3 deg}}
  - {shape: group, motion: [{time: 0 s}, {time: 1 s, shift: {x: 1 um}}], bodies: [{shape: box, size: 1 um, material: air, inside: t}]}
optics: [{shape: aperture, radius: 1 mm, position: [0, 0, 1 cm]}]
detector: {distance: [5 cm, 6 cm], pixel_size: 1 um, width: 8, height: 8, psf_fwhm: 2 px, exposure: 1 ms, photons: 9}
scan: {type: laminography, projections: 9, tilt: 5 deg}
simulation: {supersampling: 2, padding: 4 px}
validation: {seeds: 2, sweep: {detector.distance: {from: 1 cm, to: 0.1 m, steps: 3, spacing: log}, retrieval: {method: "ctf,paganin"}}}
)";

std::vector<app::Node> steps_in(const std::string& bytes) {
  std::vector<app::Node> steps;
  for (const std::string& step : split(bytes, ' ')) steps.push_back(app::Node::scalar(step, {}));
  return steps;
}

std::vector<Target> all_targets() {
  std::vector<Target> all{
      {"experiment", read_experiment, {experiment}},
      {"spectrum",
       read_spectrum,
       {"# tube\nEnergy [keV];Photons/keV\n10,5;1.500\n20;0,25\n30;-1\n",
        "a b\n1 2\neV ph/s/0.1%\n1e4 3D2\n2e4 \"4\" # c\n"}},
      {"constants",
       read_constants,
       {"SiO2 Density=2.2\n Energy(eV), Delta, Beta\n 10000. 4e-6 4e-8\n 14000. 2e-6 1e-8\n 16000 1e-6 "
        "6e-8\n"}},
      {"mesh",
       [](const std::string& bytes) { Mesh(io::parse_mesh(bytes, "fuzz"), units::um); },
       {"v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1/1 2/2 4/4\nf -4 -1 -2\nf 2 3 4\n",
        "solid\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nvertex 0 0 0\nvertex 0 1 "
        "0\nvertex 1 0 0\nendloop\n",
        "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float "
        "z\nelement face 4\nproperty list uchar int vertex_indices\nend_header\n0 0 0\n6 0 0\n0 6 0\n0 0 "
        "6\n3 0 2 1\n3 0 1 3\n3 0 3 2\n3 1 2 3\n"}},
      {"edf",
       [](const std::string& bytes) { read_frames(io::open_edf(file_with(bytes))); },
       {"{\nByteOrder = HighByteFirst ;\nDataType = UnsignedShort ;\nDim_1 = 2 ;\nDim_2 = 2 ;\nDim_3 = 2 "
        ";\nSize = 16 ;\n}\n0123456789abcdef"}},
      {"tiff",
       [](const std::string& bytes) { read_frames(io::open_tiff(file_with(bytes))); },
       {small_tiff()}},
      {"png",
       [](const std::string& bytes) { read_frames(io::open_png(file_with(bytes))); },
       {io::encode_png(Image::from(std::vector<std::uint8_t>(24, 7), {6, 4}), "", 3)}},
      {"kernel",
       [](const std::string& bytes) { io::parse_kernel(bytes, "fuzz"); },
       {"# c\n[1/9, -2e0, 3],\n4 5 6\n", "0,5;1\n\"2,5\";3\n"}},
      {"steps",
       [](const std::string& bytes) {
         // Kernels and maps are paths, which lead nowhere.
         if (bytes.find_first_of("./") == std::string::npos)
           static_cast<void>(app::read_chain(steps_in(bytes), {}, Precision::float32)
                                 .chain.output_format({{40, 30}, PixelType::uint8, 3}));
       },
       {"gaussian:sigma=2,size=9x3,border=reflect gray pad:margin=3,value=2 max-pool:size=6,stride=5 "
        "rescale:factor=3 crop:size=4,x=1 adaptive:10"}},
  };
  std::ranges::move(scan_targets(), std::back_inserter(all));
  return all;
}

}  // namespace

io::Path file_with(const std::string& bytes) {
  io::write_file(scratch_file(), bytes);
  return scratch_file();
}

void read_frames(const io::Recording& recording) {
  if (recording.stored->format().extent.area() > 1 << 20) return;
  for (int index = 0; index < std::min(recording.stored->frames(), 4); ++index)
    static_cast<void>(recording.stored->read(index));
}

const std::vector<Target>& targets() {
  static const std::vector<Target> all = all_targets();
  return all;
}

void read_or_refuse(const Target& target, const std::string& bytes) {
  try {
    target.read(bytes);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace phaseline::fuzz
