// R1 from files to files, beside a parallel copy of as many bytes.
#include <spawn.h>
#include <sys/wait.h>

#include "apps/bench/bench.hpp"
#include "apps/bench/chunked_files.hpp"
#include "apps/scans/inputs.hpp"
#include "core/io/tiff.hpp"
#include "core/operations.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::bench {
namespace {

namespace fs = std::filesystem;

constexpr Extent detector{2048, 2048};

/// Runs the phaseline that lies beside this program.
void run_program(app::Words words) {
  words.insert(words.begin(), (fs::read_symlink("/proc/self/exe").parent_path() / "phaseline").string());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) < 0 || status != 0)
    throw Error("cannot run ", join(words, " "));
}

class FileBench {
 public:
  FileBench(const Setup& setup, int frames, PixelType type)
      : setup_(&setup), folder_(setup), workload_(*setup.backend, detector, distinct), frames_(frames) {
    // How well counts compress depends on their noise.
    std::minstd_rand random(1);
    std::poisson_distribution<std::uint16_t> counts(3000);
    std::ranges::generate(workload_.counts.pixels<std::uint16_t>(), [&] { return counts(random); });
    counts_ = type == PixelType::uint16
                  ? workload_.counts
                  : download(*setup.backend, convert(*setup.backend, workload_.counts, Precision::float32));
    io::write_tiff(folder_ / "flat.tif", workload_.scan.flats[0].frames->read(0));
    io::write_tiff(folder_ / "dark.tif", workload_.scan.darks->read(0));
    fs::create_directory(folder_ / "in");
    for_each_frame(
        [&](int index, int /*thread*/) { io::write_tiff(input(index), counts_.frame(index % distinct)); });
  }

  void time_copy() {
    const auto input_of = [this](int index) { return input(index); };
    report("parallel copy", seconds_to_copy(*setup_, input_of, frames_, folder_ / "copy", frames_) / frames_);
  }

  /// In this process, whose device is awake, or as a command of its own with its start-up.
  void time_retrieve(const std::string& name, const std::string& in, const std::string& out, bool as_command,
                     const std::string& region = "") {
    io::Parameters settings{{"flats", folder_ / "flat.tif"},
                            {"darks", folder_ / "dark.tif"},
                            {"energy", "20keV"},
                            {"distance", "0.5m"},
                            {"pixel_size", "1um"},
                            {"delta_beta", "250"}};
    if (!region.empty()) settings.emplace_back("region", region);
    app::Node arguments;
    app::Field(arguments)["inputs"].set(folder_ / in);
    app::Words words{"retrieve", folder_ / in, "-o", folder_ / out, "--quiet", "--device", setup_->device};
    for (const auto& [key, value] : settings) {
      app::Field(arguments)[key].set(value);
      words.insert(words.end(), {"--" + replace_all(key, "_", "-"), value});
    }
    std::string note;
    const auto work = [&] {
      if (as_command) return run_program(words);
      run_command(app::commands::retrieve(), arguments, folder_ / out, {.device = setup_->device});
    };
    const double seconds = seconds_each(out, work, [&] {
      if (!region.empty()) return;
      const Image last = app::open_input({folder_ / out}).recording.stored->read(frames_ - 1);
      note = workload_.check(*setup_->backend, (frames_ - 1) % distinct, last, true);
    });
    report(name, seconds, note.substr(std::min(note.find("error"), note.size())));
  }

  /// I1: the same frames in chunks, in place of the folder; in one file, and in several behind a virtual
  /// dataset.
  void time_chunked(const std::string& name, Packing packing) {
    const PackedFrames packed(workload_.counts, packing);
    if (packing != Packing::plain) {
      const Image buffers(detector, PixelType::uint16, setup_->backend->threads());
      const auto unpack = [&] {
        for_each_frame([&](int index, int thread) { packed.unpack(index, buffers.frame(thread)); });
      };
      report(name + " decoder alone", seconds_each("nothing", unpack));
    }
    empty_input();
    packed.write(folder_ / "in/scan.h5", 0, frames_);
    time_retrieve("I1 " + name, "in/scan.h5", "out", false);
    time_retrieve(concat("16 rows of I1 ", name), "in/scan.h5", "out", false, sixteen_rows);
    empty_input();
    packed.write_virtual(folder_ / "in/scan.h5", frames_, 8);
    time_retrieve(concat("I1 ", name, ", virtual"), "in/scan.h5", "out", false);
  }

  static constexpr const char* sixteen_rows = "0,1016,2048,16";

 private:
  static constexpr int distinct = 8;

  [[nodiscard]] fs::path input(int index) const { return folder_ / concat("in/", index, ".tif"); }
  void empty_input() const {
    fs::remove_all(folder_ / "in");
    fs::create_directory(folder_ / "in");
  }
  void for_each_frame(const ThreadPool::Body& body) const {
    ThreadPool(setup_->backend->threads()).for_each(frames_, body);
  }

  double seconds_each(
      const std::string& output, const std::function<void()>& work,
      const std::function<void()>& check = [] {}) {
    return seconds_to_write(*setup_, folder_ / output, work, check) / frames_;
  }

  const Setup* setup_;
  Workspace folder_;
  RetrievalWorkload workload_;
  int frames_;
  Image counts_;
};

}  // namespace

double seconds_to_write(const Setup& setup, const fs::path& output, const std::function<void()>& work,
                        const std::function<void()>& check) {
  std::vector<double> times;
  for (int run = 0; run < 4; ++run) {
    const Stopwatch watch;
    work();
    times.push_back(watch.seconds());
    if (run == 0) check();
    if (fs::is_directory(output)) {
      const std::vector<fs::path> files(fs::directory_iterator(output), {});
      ThreadPool(setup.backend->threads())
          .for_each(static_cast<int>(files.size()), [&](int i, int /*thread*/) { fs::remove_all(files[i]); });
    }
    fs::remove_all(output);
    fs::remove(output.string() + ".png");
  }
  std::sort(times.begin() + 1, times.end());
  return times[times.size() / 2];
}

double seconds_to_copy(const Setup& setup, const std::function<fs::path(int)>& input, int inputs,
                       const fs::path& folder, int outputs) {
  const Image buffers({detector.width, detector.height + 1}, PixelType::float32, setup.backend->threads());
  fill_random<float>(buffers, 0, 1, 1);
  const std::size_t bytes = Image::bytes_for(detector, PixelType::float32, 1);
  const auto copy = [&](int index, int thread) {
    if (index < inputs) {
      const io::File in(input(index), io::File::Mode::read);
      if (!in.read_at(0, buffers.frame(thread).data(), in.size())) throw Error("cannot read ", input(index));
    }
    if (index < outputs) io::write_file(folder / concat(index), {buffers.frame(thread).data<char>(), bytes});
  };
  const auto work = [&] {
    fs::create_directory(folder);
    ThreadPool(setup.backend->threads()).for_each(std::max(inputs, outputs), copy);
  };
  return seconds_to_write(setup, folder, work, [] {});
}

void time_file_to_file(const Setup& setup) {
  FileBench bench(setup, setup.on_gpu() ? 1000 : 48, setup.on_gpu() ? PixelType::uint16 : PixelType::float32);
  bench.time_copy();
  bench.time_retrieve("R1 file to file", "in", "out", false);
  bench.time_retrieve("R1 file to file with start-up", "in", "out", true);
  bench.time_retrieve("16 rows of R1 file to file", "in", "out", false, FileBench::sixteen_rows);
  bench.time_retrieve("I2 .nx", "in", "out.nx", false);
  bench.time_retrieve("I2 .tif", "in", "out.tif", false);
  bench.time_chunked("plain", Packing::plain);
  bench.time_chunked("gzip", Packing::gzip);
  bench.time_chunked("bitshuffle-LZ4", Packing::bitshuffle);
}

}  // namespace phaseline::bench
