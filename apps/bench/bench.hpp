// The fixed workloads. Each times the program's default path, and checks its output against double.
#pragma once

#include <filesystem>
#include <functional>
#include <random>

#include "apps/commands/command.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::bench {

struct Setup {
  Backend* backend;
  /// As --device takes it.
  std::string device;
  /// A memory-backed folder, for the workloads with files.
  std::filesystem::path scratch;

  [[nodiscard]] bool on_gpu() const { return backend->memory() == Memory::device; }
};

/// A new folder in the scratch space, removed with all in it.
class Workspace {
 public:
  explicit Workspace(const Setup& setup);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Prints one line of JSON: {"name": ..., "us": ...}.
void report(const std::string& name, double seconds, const std::string& note = {});

/// The median of several runs after a warm-up, each waited for.
double median_seconds(Backend& backend, int repeats, const std::function<void()>& work);

/// The median of three runs after a warm-up, which is checked. The output is removed between them, off the
/// clock.
double seconds_to_write(const Setup& setup, const std::filesystem::path& output,
                        const std::function<void()>& work, const std::function<void()>& check);
/// Likewise, for all threads to read those files, and to write others of 2048² floats into the folder.
double seconds_to_copy(const Setup& setup, const std::function<std::filesystem::path(int)>& input, int inputs,
                       const std::filesystem::path& folder, int outputs);

/// "fused, error 2e-07". Throws if `result` is further than 1e-5 (relative L2) from `reference`.
std::string checked(const Image& result, const Image& reference, bool fused);

template <class T>
void fill_random(const Image& image, double low, double high, unsigned seed) {
  std::minstd_rand random(seed);
  for (T& pixel : image.pixels<T>())
    pixel = static_cast<T>(low + (high - low) * static_cast<double>(random()) / std::minstd_rand::max());
}

void time_device_copy(const Setup& setup);
void time_retrieval(const std::string& name, Extent frame, const Setup& setup);
void time_host_to_host(const Setup& setup);
void time_holography(const Setup& setup);
void time_file_to_file(const Setup& setup);
void time_formation(const std::string& name, int size, int energies, const Setup& setup);
void time_detector_field(const Setup& setup);
void time_multislice(const Setup& setup);
void time_ladder(const Setup& setup);
void time_voxels(const Setup& setup);
void time_scintillator(const Setup& setup);
void time_growth(const Setup& setup);
void time_scan(const Setup& setup);
void time_scan_stages(const Setup& setup);
void time_mesh(const Setup& setup);
void time_f1(const Setup& setup);
void time_filter_stages(const Setup& setup);
void time_slices(const Setup& setup);
void time_volume_in_memory(const Setup& setup);
void time_volume_in_files(const Setup& setup);
void time_cone(const Setup& setup);
void time_sweep(const Setup& setup);
void time_speckle(const Setup& setup);
void time_interferometer(const Setup& setup);

inline app::Node with_experiment(const std::string& yaml) {
  app::Node experiment = app::parse_yaml(yaml, {.name = "the benchmark"});
  experiment.key = "experiment";
  return {.kind = app::Node::Kind::map, .children = {experiment}};
}
/// Runs a command in this process.
void run_command(const app::CommandKind& command, app::Node arguments, const app::Path& output,
                 const app::JobOptions& options);

/// R1 and R2: random uint16 counts with a flat and a dark; Paganin at 20 keV, 0.5 m, 1 µm and δ/β 250.
struct RetrievalWorkload {
  RetrievalWorkload(Backend& backend, Extent frame, int frames);

  /// Checks one frame's result against double precision, and its padding against twice the frame's size.
  [[nodiscard]] std::string check(Backend& backend, int frame, const Image& result, bool fused) const;

  Retrieval retrieval;
  Image counts;
  Scan scan;
};

}  // namespace phaseline::bench
