// phaseline-bench DEVICE [WORKLOAD...]; compare.py sets its times beside the baselines'.
#include <cmath>
#include <iostream>
#include <map>

#include "apps/bench/bench.hpp"

namespace phaseline::bench {

Workspace::Workspace(const Setup& setup) {
  std::string name = (setup.scratch / "phaseline-bench-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw OutputError("cannot create a folder in ", setup.scratch);
  path_ = name;
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void report(const std::string& name, double seconds, const std::string& note) {
  const app::Json row{{"name", name}, {"us", rounded_to_digits(1e6 * seconds, 5)}, {"note", note}};
  std::cout << app::to_line(row) << '\n' << std::flush;
}

void run_command(const app::CommandKind& command, app::Node arguments, const app::Path& output,
                 const app::JobOptions& options) {
  app::Field(arguments)["output"].set(output);
  static_cast<void>(app::Invocation(command, arguments, options).run());
}

double median_seconds(Backend& backend, int repeats, const std::function<void()>& work) {
  std::vector<double> times;
  for (int run = 0; run <= repeats; ++run) {
    const Stopwatch watch;
    work();
    backend.wait();
    if (run > 0) times.push_back(watch.seconds());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

std::string checked(const Image& result, const Image& reference, bool fused) {
  const std::vector<double> a = to_doubles(result);
  const std::vector<double> b = to_doubles(reference);
  double difference = 0;
  double size = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    difference += std::pow(a.at(i) - b[i], 2);
    size += b[i] * b[i];
  }
  const double error = std::sqrt(difference / size);
  if (!(error <= 1e-5)) throw Error("the result is ", error, " away from double precision");
  return concat(fused ? "fused" : "general", ", error ", format_number(error, 2));
}

void time_device_copy(const Setup& setup) {
  Backend& backend = *setup.backend;
  const Image noise({16384, 4096}, PixelType::float32);
  fill_random<float>(noise, 0, 1, 1);
  const Image from = upload(backend, noise);
  const Image to = backend.allocate(from.extent(), from.type(), 1);
  constexpr int copies = 4;
  const double seconds = median_seconds(backend, 9, [&] {
    for (int copy = 0; copy < copies; ++copy) backend.copy(from, to);
  });
  report("copy of 1 GiB", seconds, backend.description());
}

namespace {

void run(const std::vector<std::string>& arguments) {
  const std::map<std::string, std::function<void(const Setup&)>> workloads{
      {"copy", time_device_copy},
      {"R1", std::bind_front(time_retrieval, "R1", Extent{2048, 2048})},
      {"R2", std::bind_front(time_retrieval, "R2", Extent{2560, 2160})},
      {"S1", std::bind_front(time_formation, "S1", 4096, 32)},
      {"S1-2048", std::bind_front(time_formation, "S1-2048", 2048, 32)},
      {"S2", std::bind_front(time_formation, "S2", 8192, 8)},
      {"S3", time_detector_field},
      {"S4", time_multislice},
      {"S5", time_voxels},
      {"ladder", time_ladder},
      {"scintillator", time_scintillator},
      {"growth", time_growth},
      {"host", time_host_to_host},
      {"files", time_file_to_file},
      {"T1", time_scan},
      {"T1-stages", time_scan_stages},
      {"mesh", time_mesh},
      {"F1", time_f1},
      {"stages", time_filter_stages},
      {"H1", time_holography},
      {"V1", time_slices},
      {"V2", time_volume_in_memory},
      {"V2-files", time_volume_in_files},
      {"cone", time_cone},
      {"sweep", time_sweep},
      {"K1", time_speckle},
      {"gratings", time_interferometer},
  };
  std::vector<std::string> names;
  names.reserve(workloads.size());
  for (const auto& [name, workload] : workloads) names.push_back(name);
  const auto known = [&](const std::string& name) { return workloads.contains(name); };
  require(!arguments.empty() && std::all_of(arguments.begin() + 1, arguments.end(), known),
          "usage: phaseline-bench auto|cpu|cuda[:N] [", join(names, " "), "]");
  if (arguments.size() > 1) names.assign(arguments.begin() + 1, arguments.end());
  if (arguments.size() == 1) names = {"R1", "R2", "S1", "S2"};
  const app::Device device = app::open_device(arguments[0], 0);
  const char* scratch = std::getenv("PHASELINE_BENCH_DIR");
  for (const std::string& name : names)
    workloads.at(name)({device.backend.get(), arguments[0], scratch != nullptr ? scratch : "/dev/shm"});
}

}  // namespace
}  // namespace phaseline::bench

int main(int count, char** words) {
  try {
    phaseline::bench::run({words + 1, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
