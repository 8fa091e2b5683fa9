// A whole simulated scan, from a description to frames.
#pragma once

#include "physics/simulation/simulator.hpp"

namespace phaseline {

/// The results for one exposure, on the host. Only a projection has more than `image`.
struct SimulatedFrame {
  /// As Exposure::numbered takes it.
  int number;
  Exposure exposure;
  Image image;
  Image truth = {};
  Image fine = {};
  Image wavefield = {};
};

/// Any number of threads may store at once, in any order.
class SimulationSink {
 public:
  virtual ~SimulationSink() = default;
  /// The images are reused once it returns.
  virtual void store(const SimulatedFrame& frame) = 0;
  /// True if an earlier run stored this frame.
  [[nodiscard]] virtual bool has(int /*number*/) const { return false; }
};

struct SimulationReport {
  kernels::Tally tally;
  double largest_phase_step = 0;
  int frames_made = 0;
  bool fused = false;
  /// The largest step that is not at a wall, if that is above π.
  double steepest_phase_slope = 0;
};

/// The memory that a SimulationPlan for this back end should be given.
std::size_t simulation_memory(const Backend& backend);

SimulationReport simulate(Backend& backend, const SimulationPlan& plan, SimulationSink& sink,
                          Extras extras = {}, const RunOptions& options = {});

/// What to tell the user if the grid is too coarse, or the slabs too deep.
std::vector<std::string> advice_on(const SimulationPlan& plan, const SimulationReport& report);

/// Stacks on the host. `truth` has one for each of the sample's materials, in the order of its bodies.
struct Simulated {
  Image projections;
  Image flats;
  Image darks;
  std::vector<Image> truth;
  SimulationReport report;
};

/// The whole scan in memory, in one call.
Simulated simulate(Backend& backend, const Experiment& experiment);
Simulated simulate(Backend& backend, const SimulationPlan& plan, const RunOptions& options = {});

}  // namespace phaseline
