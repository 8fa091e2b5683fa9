// Nothing is lost: existing files, interruptions, full disks and damaged frames.
#include <csignal>
#include <thread>

#include "core/io/tiff.hpp"
#include "tests/support/program.hpp"

namespace phaseline::test {
namespace {

namespace fs = std::filesystem;

const std::string settings = " --energy 15keV --distance 5cm --pixel-size 1um --material PMMA";

void write_scan(const TemporaryFolder& folder, const std::string& name, Extent extent, int frames) {
  io::write_tiff(folder / name, random_image(extent, 0.8, 1, 1, Precision::float32, frames));
}

/// Signals a run once it has stored a frame.
Outcome interrupt(const TemporaryFolder& folder, const std::string& line, const std::string& staging,
                  int signal) {
  Process process(folder, line + " --threads 1 --batch 1");
  const Path journal = folder / (staging + ".partial/done");
  const auto has_begun = [&] {
    return fs::exists(journal) && io::read_file(journal, 1U << 20U).find('1') != std::string::npos;
  };
  for (int polls = 0; polls < 60000 && !has_begun(); ++polls)
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  process.signal(signal);
  return process.wait();
}

}  // namespace

TEST_CASE("an output is replaced only on request, an input never, and a stranger's file not at all",
          "[safety]") {
  const TemporaryFolder folder;
  write_scan(folder, "in.tif", {20, 10}, 3);
  folder.write("out.tif", "precious");
  CHECK_CONTAINS(refused(folder, "retrieve in.tif -o out.tif --overwrite" + settings),
                 "not even --overwrite");
  CHECK_CONTAINS(refused(folder, "retrieve in.tif -o out.tif --overwrite --region 0,0,99,99" + settings),
                 "does not lie within");
  CHECK(io::read_file(folder / "out.tif", 100) == "precious");
  fs::create_symlink("in.tif", folder / "link.tif");
  for (const char* output : {"in.tif", "./link.tif"})
    CHECK_CONTAINS(refused(folder, concat("retrieve in.tif --overwrite -o ", output, settings)),
                   "would replace the input");

  folder.write("dir/notes.txt", "mine");
  succeed(folder, "retrieve in.tif -o dir/" + settings);
  CHECK_CONTAINS(refused(folder, "retrieve in.tif -o dir/" + settings), "already exists");
  succeed(folder, "retrieve in.tif -o dir/ --overwrite --frames 1 --quantity phase" + settings);
  CHECK(listing(folder / "dir") == Words{"notes.txt", "phase_00001.tif", "preview.png"});

  folder.write(
      "sim/experiment.yaml",
      "{source: {energy: 9 keV}, detector: {distance: 1 cm, pixel_size: 1 um, width: 4, height: 4}}");
  CHECK_CONTAINS(refused(folder, "simulate sim/experiment.yaml -o sim --overwrite"),
                 "would replace the input");
}

TEST_CASE("after Ctrl-C or kill -9, --resume gives the values of an unbroken run", "[safety]") {
  const auto [output, signal] =
      GENERATE(std::pair<std::string, int>("out", SIGKILL), std::pair<std::string, int>("out.tif", SIGINT),
               std::pair<std::string, int>("out.nx", SIGKILL));
  const TemporaryFolder folder;
  const int frames = device_name() == "cpu" ? 150 : 4000;
  write_scan(folder, "in.tif", {32, 24}, frames);
  const std::string line = "retrieve in.tif --padded-size 1024x1024 --angles 180deg" + settings + " -o ";
  succeed(folder, line + "whole.tif");
  const Outcome stopped = interrupt(folder, line + output, output, signal);
  CHECK(stopped.status == (signal == SIGKILL ? -SIGKILL : 1));
  REQUIRE_FALSE(fs::exists(folder / output));
  CHECK_CONTAINS(refused(folder, line + output), "--resume finishes it");
  CHECK_CONTAINS(refused(folder, line + output + " --resume --delta-beta 500"), "now has 'delta_beta = 500'");

  const double resumed = succeed(folder, line + output + " --resume").number("frames_resumed");
  CHECK(resumed > 0);
  CHECK(resumed < frames);
  CHECK(read_values(folder / output) == read_values(folder / "whole.tif"));
  CHECK_FALSE(fs::exists(folder / (output + ".partial")));
  CHECK(succeed(folder, line + output + " --resume").number("frames_resumed") == frames);
  write_scan(folder, "in.tif", {32, 24}, frames);
  CHECK_CONTAINS(refused(folder, line + output + " --resume"), "other parameters or inputs");
}

TEST_CASE("a killed simulation resumes with the same noise", "[safety]") {
  const TemporaryFolder folder;
  folder.write("e.yaml", concat("source: {energy: 15 keV}\nsample: [{shape: sphere, radius: 5 um, material: "
                                "PMMA, position: {x: 5 um}}]\n"
                                "detector: {distance: 5 cm, pixel_size: 1 um, width: 32, height: 32, "
                                "photons: 100}\nsimulation: {supersampling: 4}\n"
                                "scan: {projections: ",
                                device_name() == "cpu" ? 100 : 2000, "}"));
  succeed(folder, "simulate e.yaml -o whole --format nxtomo");
  CHECK(interrupt(folder, "simulate e.yaml -o out --format nxtomo", "out", SIGKILL).status == -SIGKILL);
  CHECK_CONTAINS(refused(folder, "simulate e.yaml -o out --format nxtomo --resume --set simulation.seed=2"),
                 "seed: 2");
  CHECK(succeed(folder, "simulate e.yaml -o out --format nxtomo --resume").number("frames_resumed") > 0);
  CHECK(listing(folder / "out") == listing(folder / "whole"));
  for (const char* part : {"scan.nx", "truth/PMMA"})
    CHECK(read_values(folder / "out" / part) == read_values(folder / "whole" / part));
}

TEST_CASE("a write that fails leaves no output, and --resume finishes the job", "[safety]") {
  const std::string output = GENERATE("out", "out.tif", "out.h5");
  const TemporaryFolder folder;
  write_scan(folder, "in.tif", {256, 256}, 6);
  const std::string line = "retrieve in.tif --angles 180deg" + settings + " -o ";
  succeed(folder, line + "whole.tif");
  const Outcome full = Process(folder, line + output, {}, 200'000).wait();
  CHECK(full.status == 1);
  CHECK_CONTAINS(full.err, "File too large");
  CHECK_FALSE(fs::exists(folder / output));
  succeed(folder, line + output + " --resume");
  CHECK(read_values(folder / output) == read_values(folder / "whole.tif"));
}

TEST_CASE("a damaged frame is named with its file and index", "[safety]") {
  const TemporaryFolder folder;
  write_scan(folder, "in.tif", {64, 64}, 5);
  fs::resize_file(folder / "in.tif", 60'000);
  CHECK_CONTAINS(refused(folder, "retrieve in.tif -o out/" + settings), "in.tif, frame 3 is damaged");
}

TEST_CASE("ten times the frames take the same memory", "[safety][pitfall]") {
  const TemporaryFolder folder;
  io::lay_out_tiff(folder / "in.tif", {{{512, 512}, PixelType::uint16}, 200}, {});
  const auto peak = [&](int frames) {
    return succeed(folder, concat("retrieve in.tif -o out/ --overwrite --threads 2 --batch 2 --frames :",
                                  frames, settings))
        .peak_kilobytes;
  };
  // The 180 frames more are 90 MB in and 180 MB out.
  CHECK(peak(200) - peak(20) < 20'000);
}

}  // namespace phaseline::test
