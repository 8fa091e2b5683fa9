// The plans of a simulation, one for each distance, as `check` tells of them too; and the folder of each.
#pragma once

#include <map>

#include "apps/jobs/sinks.hpp"
#include "apps/jobs/summary.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::app {

const SimulationPlan& farthest_of(const std::vector<SimulationPlan>& plans);
/// Of all frames and their truth, in floating point.
double output_bytes(const std::vector<SimulationPlan>& plans);
/// The beam, the scan, the grid and the regime, at the longest distance.
void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans);

struct SimulationFormat {
  bool nxtomo = false;
  Extras extras;
  bool slices = false;
  bool volume = false;
  /// The projected ones, as ground truth.
  bool phase = false;
  bool attenuation = false;
  bool refraction = false;
  bool visibility = false;
};

class SimulationOutput final : public SimulationSink {
 public:
  /// Writes below `folder` of the staging's data. Its units start at `first_unit`: frames, slices, then the
  /// volume.
  SimulationOutput(const Staging& staging, io::Path folder, int first_unit, const SimulationPlan& plan,
                   SimulationFormat format);

  static int units_for(const Experiment& experiment, SimulationFormat format);
  /// The frames in folders that one unit stores.
  static std::vector<io::Path> files_of(const SimulationPlan& plan, SimulationFormat format, int unit);

  void store(const SimulatedFrame& frame) override;
  [[nodiscard]] bool has(int number) const override { return staging_->is_done(first_unit_ + number); }
  /// Those of the slices and of the volume that the format asks for.
  void write_voxels(Backend& backend, const RunOptions& options);

 private:
  void write_tables() const;
  void store_projected(const SimulatedFrame& frame);
  void write_slices(Backend& backend, const RunOptions& options, bool as_volume);
  [[nodiscard]] std::unique_ptr<FrameSink> open_folder(const io::Path& name, const std::string& prefix,
                                                       int frames, const io::Description& description) const;

  const Staging* staging_;
  io::Path folder_;
  int first_unit_;
  const SimulationPlan* plan_;
  SimulationFormat format_;
  io::Description description_;
  PixelType stored_type_;
  /// All frames; or null, and then a sink for each kind of exposure that there is.
  std::unique_ptr<FrameSink> scan_;
  std::map<Exposure::Kind, std::unique_ptr<FrameSink>> by_kind_;
  std::vector<std::unique_ptr<FrameSink>> truth_;
  std::unique_ptr<FrameSink> phase_;
  std::unique_ptr<FrameSink> attenuation_;
  std::array<std::unique_ptr<FrameSink>, 2> refraction_;
  std::unique_ptr<FrameSink> visibility_;
  SimulationPlan::Differential differential_;
  std::unique_ptr<FrameSink> fine_;
  std::unique_ptr<FrameSink> wavefield_;
};

/// True for the entries of a folder that `simulate` writes.
bool is_simulation_entry(const io::Path& entry);

}  // namespace phaseline::app
