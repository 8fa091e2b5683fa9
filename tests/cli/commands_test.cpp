// The commands, from the outside.
#include "apps/scans/inputs.hpp"
#include "core/io/tiff.hpp"
#include "tests/support/program.hpp"

namespace phaseline::test {
namespace {

namespace fs = std::filesystem;

const std::string geometry = " --energy 15keV --distance 5cm --pixel-size 1um";
const std::string sphere = R"(source: {energy: 15 keV}
sample: [{shape: sphere, radius: 12 um, material: PMMA}]
detector: {distance: 5 cm, pixel_size: 1 um, width: 64, height: 48}
simulation: {supersampling: 4}
)";

std::string text_of(const Path& path) { return io::read_file(path, 1U << 24U); }

}  // namespace

TEST_CASE("a simulated folder is retrieved with no other flag, and its experiment file makes it again",
          "[cli]") {
  const TemporaryFolder folder;
  folder.write("my d\u00e9j\u00e0 vu/e.yaml", sphere);
  const Outcome simulated = succeed(folder,
                                    "simulate 'my d\u00e9j\u00e0 vu/e.yaml' -o 'r\u00e9sultat 1' --set "
                                    "detector.photons=1e7 --set scan.flats=2");
  CHECK(simulated.text("device") == device_name());
  CHECK(simulated.text("regime") == "near field");
  fs::rename(folder / "r\u00e9sultat 1", folder / "sim");
  CHECK(listing(folder / "sim") == Words{"darks", "darks/dark_00000.tif", "experiment.yaml", "flats",
                                         "flats/flat_00000.tif", "flats/flat_00001.tif", "preview.png",
                                         "projections", "projections/projection_00000.tif", "truth",
                                         "truth/PMMA", "truth/PMMA/thickness_00000.tif"});
  const Outcome retrieved = succeed(folder, "retrieve sim -o t.tif --timings");
  const double error = rms_difference(read_values(folder / "t.tif"), read_values(folder / "sim/truth/PMMA"));
  CHECK(error < 0.7);
  CHECK(succeed(folder, "info t.tif --compare sim/truth/PMMA").number("rms_error") == Approx(error));
  CHECK(retrieved.number("max") == std::ranges::max(read_values(folder / "t.tif")));
  CHECK_CONTAINS(retrieved.out, "\"compute\"");
  CHECK_CONTAINS(text_of(folder / "t.tif"),
                 "quantity=thickness\nvalue_unit=um\nmethod=paganin\nenergy=15 keV");
  CHECK(text_of(folder / "t.tif.png").starts_with("\x89PNG"));
  succeed(folder, "simulate sim/experiment.yaml -o again");
  CHECK(read_values(folder / "again/projections") == read_values(folder / "sim/projections"));
  CHECK(text_of(folder / "again/experiment.yaml") == text_of(folder / "sim/experiment.yaml"));
}

TEST_CASE("every example runs", "[cli][configs]") {
  int examples = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(source_folder() / "configs")) {
    if (entry.path().extension() != ".yaml") continue;
    const TemporaryFolder folder;
    const Outcome outcome = succeed(folder, concat("simulate '", entry.path().string(), "' -o out"));
    CAPTURE(entry.path(), outcome.err);
    // The rim of a tube 6 mm wide takes over ten times the samples, so that example owns up to aliasing it.
    const bool is_aliased = entry.path().stem() == "tissue_in_tube";
    CHECK(std::ranges::count(outcome.err, '\n') == (is_aliased ? 1 : 0));
    if (is_aliased) CHECK_CONTAINS(outcome.err, "a slope is aliased");
    CHECK(outcome.number("max") > 1.1 * outcome.number("min"));
    ++examples;
  }
  CHECK(examples >= 8);
}

TEST_CASE("every form of output holds the same values", "[cli]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", sphere + "scan: {projections: 6, flats: 2, darks: 2}\n");
  succeed(folder, "simulate e.yaml -o tiff --set detector.photons=1e4");
  succeed(folder, "simulate e.yaml -o more --save fine,wavefield,slices");
  succeed(folder, "simulate e.yaml -o nexus --set detector.photons=1e4 --format nxtomo");
  succeed(folder, "retrieve tiff -o a.tif");
  const Values expected = read_values(folder / "a.tif");
  for (const std::string output : {"b/", "c.nx", "d.h5 --format dxchange"}) {
    succeed(folder, "retrieve nexus/scan.nx --material PMMA -o " + output);
    CHECK(max_difference(read_values(folder / words_of(output)[0]), expected) < 1e-4);
  }
  succeed(folder, "retrieve tiff -o e.nx --frames 1::2 --region 8,4,32,16 --precision double");
  const io::Recording part = app::open_input({folder / "e.nx"}).recording;
  CHECK(part.stored->format() == FrameFormat{{32, 16}, PixelType::float64});
  CHECK(max_difference(part.acquisition.angles_deg, {30, 90, 150}) < 1e-9);
  CHECK(values_of(part.stored->read(1))[0] == Approx(expected[Extent{64, 48}.index(8, 4, 3)]).margin(2e-3));
  succeed(folder, "retrieve tiff -o f.png --frames 2");
  CHECK(text_of(folder / "tiff/truth/angles.csv").ends_with("\n5,150\n"));
  const Values wave = read_values(folder / "more/wavefield/wave_00000.tif");
  CHECK(max_difference(read_values(folder / "more/fine/intensity_00000.tif"),
                       tabulate({256 * 192, 1}, [&](std::size_t i, int) {
                         return std::norm(std::complex(wave[2 * i], wave[2 * i + 1]));
                       })) < 1e-6);
  CHECK(listing(folder / "more/slices/delta").size() == 48);
}

TEST_CASE("several distances are simulated into folders, and retrieved together", "[cli]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", sphere);
  succeed(folder, "simulate e.yaml -o sim --set 'detector.distance=[2 cm, 3 cm]' --set detector.photons=1e6");
  succeed(folder, "simulate sim/distance_1/experiment.yaml -o second");
  CHECK(read_values(folder / "second/projections") == read_values(folder / "sim/distance_1/projections"));
  CHECK(succeed(folder, "retrieve sim -o a.tif").text("method") == "ctf");
  succeed(folder,
          "retrieve sim/distance_0/projections sim/distance_1/projections --flats sim/distance_0/flats "
          "--flats sim/distance_1/flats -o b.tif "
          "--method ctf --distance 2cm --distance 3cm --energy 15keV --pixel-size 1um --material PMMA");
  CHECK(read_values(folder / "a.tif") == read_values(folder / "b.tif"));
}

TEST_CASE("flags win over the config, which wins over a file's metadata", "[cli]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", sphere);
  folder.write("c.yaml", "retrieval: {distance: 7 cm, energy: 20 keV, delta: 1e-6, beta: 1e-9}");
  succeed(folder, "simulate e.yaml -o sim --format nxtomo");
  const Outcome outcome =
      succeed(folder, "retrieve sim/scan.nx -o a.tif --config c.yaml --energy 25keV --delta-beta 400");
  CHECK(outcome.number("energy_kev") == Approx(25));
  CHECK(outcome.number("distance_m") == Approx(0.07));
  CHECK(outcome.number("fresnel_number") == Approx(1e-12 / (1.239841984e-9 / 25 * 0.07)));
  CHECK(outcome.number("delta_beta") == 400);
  CHECK(outcome.text("quantity") == "thickness");
}

TEST_CASE("other programs' parameters are converted, and delta/beta alone gives attenuation",
          "[cli][pitfall]") {
  const TemporaryFolder folder;
  io::write_tiff(folder / "a.tif", random_image({20, 10}, 0.9, 1, 1));
  CHECK(
      succeed(folder, "retrieve a.tif -o b.tif --regularization-rate 2.5" + geometry).number("delta_beta") ==
      Approx(316.228));
  const Outcome outcome = run(folder, "retrieve a.tif -o c.tif --alpha 1e-4" + geometry);
  CHECK_CONTAINS(outcome.out, "delta/beta 253.303 from tomopy's alpha 1e-4");
  CHECK_CONTAINS(outcome.out, "the output is attenuation");
}

TEST_CASE("a given delta/beta is not passed off as the material's", "[cli]") {
  const TemporaryFolder folder;
  io::write_tiff(folder / "a.tif", random_image({20, 10}, 0.9, 1, 1));
  const std::string line = "retrieve a.tif --material water" + geometry;
  CHECK_CONTAINS(run(folder, line + " -o own.tif").out, " from water");
  CHECK_CONTAINS(run(folder, line + " -o given.tif --delta-beta 203").out, "203 as given, for water");
}

TEST_CASE("a locale with decimal commas changes nothing", "[cli]") {
  const TemporaryFolder folder;
  const std::string line = "material Ca0.5Mg0.5CO3 --density 2.85g/cm3 --energy 15.5keV --json";
  const Outcome plain = run(folder, line);
  CHECK(plain.number("delta_beta") == Approx(plain.number("delta") / plain.number("beta")));
  CHECK(Process(folder, line, {"LC_ALL=de_DE.UTF-8"}).wait().out == plain.out);
}

TEST_CASE("bad input gets one line, status 2 and no output", "[cli]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", sphere);
  fs::create_directory(folder / "scan");
  for (const char* name : {"scan/1.tif", "scan/2.tif", "small.tif"})
    io::write_tiff(folder / name, random_image({name[1] == 'c' ? 20 : 5, 10}, 0.9, 1, 1));
  const std::string good = "retrieve scan -o out.tif --material PMMA";
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"retreive", "did you mean retrieve?"},
           {good + geometry + " --pading edge", "did you mean --padding?"},
           {good + " --energy 15 --distance 5cm --pixel-size 1um", "--energy: '15' has no unit"},
           {good + " --energy 15keV --distance -5cm --pixel-size 1um", "'-5cm'"},
           {good + " --energy 15keV --pixel-size 1um", "give --distance 50cm"},
           {good + geometry + " --delta 1e-6", "cannot be combined with material"},
           {good + geometry + " --flats small.tif",
            "the flats are 5 x 10 float32, but the projections are 20 x 10"},
           {good + geometry + " --frames 5:", "selects none of the 2 frames"},
           {good + geometry + " --host-material water", "without the method two-material"},
           {good + geometry + " --device tpu", "is not one of auto, cpu, cuda"},
           {"retrieve scan -o out.tif --delta-beta 100 --quantity thickness" + geometry,
            "fixes no thickness"},
           {"retrieve scan -o out.png --material PMMA" + geometry, "choose one with --frames"},
           {"retrieve scan -o out.jpg --material PMMA" + geometry, "must end in .tif"},
           {"retrieve absent.tif -o out.tif --material PMMA" + geometry, "absent.tif: no such file"},
           {"retrieve e.yaml -o out.tif --material PMMA" + geometry, "is not a TIFF, EDF, HDF5, PNG, "},
           {"simulate e.yaml -o out --set detector.widht=3", "did you mean 'width'?"},
           {"simulate e.yaml -o out --set source.energy=900keV", "0.1 to 800 keV"},
           {"simulate e.yaml -o out --set source.bandwidth=1% --save wavefield", "one energy"},
           {"simulate e.yaml -o new/out --set 'sample=[{shape: cylinder, radius: 1 um, material: Al, "
            "rotation: {axis: x, angle: 90 deg}}]'",
            "give it a length"},
           {"material unobtainium --energy 15keV", "unknown material"}}) {
    CHECK_CONTAINS(refused(folder, line), cause);
  }
}

TEST_CASE("a GPU that was asked for is never replaced by the CPU", "[cli]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", sphere);
  const Outcome forced =
      Process(folder, "simulate e.yaml -o a --device cuda", {"CUDA_VISIBLE_DEVICES="}).wait();
  CHECK(forced.status == 1);
  CHECK_CONTAINS(forced.err, "cannot use --device cuda");
  CHECK_CONTAINS(Process(folder, "simulate e.yaml -o b --device auto", {"CUDA_VISIBLE_DEVICES="}).wait().out,
                 "), because ");
  CHECK_FALSE(fs::exists(folder / "a"));
}

TEST_CASE("each help ends with an example", "[cli]") {
  const TemporaryFolder folder;
  for (const std::string command : {"simulate", "retrieve", "material", "info"})
    CHECK_CONTAINS(run(folder, command + " --help").out, "Example:\n  phaseline " + command);
  CHECK(succeed(folder, "info").text("version") == PHASELINE_VERSION);
}

}  // namespace phaseline::test
