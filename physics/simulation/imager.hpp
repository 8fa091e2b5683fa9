// From bodies to the intensity on the fine grid, for one tile at one moment.
#pragma once

#include "core/runtime/workers.hpp"
#include "physics/simulation/sampling.hpp"

namespace phaseline {

/// Everything about a simulation that is decided before it runs. It is shared by all workers.
struct SimulationPlan {
  /// `memory` is what one worker may use.
  SimulationPlan(Experiment description, std::size_t memory);

  Experiment experiment;
  Beam beam;
  Sampling sampling;
  /// The sample's bodies and then the optics'. Their materials are numbered anew, as layers of thickness:
  /// first the sample's, which are the ground truth, and then the optics' own.
  std::vector<Body> bodies;
  /// The experiment's material in each layer.
  std::vector<int> layer_materials;
  int truth_layers = 0;

  /// At least one, even for an empty beam.
  [[nodiscard]] int layers() const { return std::max(static_cast<int>(layer_materials.size()), 1); }
  [[nodiscard]] std::vector<kernels::Interaction<double>> interactions(Energy energy) const;
  /// True if a scintillator's noise needs the mean square of the photons' signal too.
  [[nodiscard]] bool needs_squares() const;
  /// The signal of a photon, averaged over the empty beam's signal.
  [[nodiscard]] double mean_quantum() const;
};

struct Moment {
  Offset tile;
  /// Absent for a flat, which has no sample.
  std::optional<int> projection;
  /// How far through the exposure.
  double share = 0.5;
  /// Of the beam's centre.
  Length beam_height = {};
};

class Imager {
 public:
  /// The plan must outlive it. `keeps_wave` makes wave() available, for one energy.
  Imager(Backend& queue, const SimulationPlan& plan, bool keeps_wave, Timings* timings);

  /// Fills the window: frame 0 with the signal, and frame 1, if the plan needs it, with the mean square.
  void run(const Moment& moment, const Image& intensity);

  /// After run(): the layers' thickness on the whole grid, and the wave at the detector.
  [[nodiscard]] const Image& thickness() const { return thickness_; }
  [[nodiscard]] const Image& wave() const { return wave_; }
  /// Makes the next run() tally the steps of phase between neighbouring samples.
  void measure_phase_steps(const DeviceTally& tally) { phase_steps_ = &tally; }
  [[nodiscard]] bool is_fused() const { return !formations_.empty() && formations_[0]->is_fused(); }

 private:
  struct Plane {
    Length z;
    View view;
  };

  [[nodiscard]] std::vector<Plane> planes_of(const View& sample) const;
  [[nodiscard]] double weight(int line, int moment_order) const;
  void update_profiles(const Moment& moment, const SampleGrid& grid);
  void project(const View& view);
  void carry_wave(const std::vector<Plane>& planes, const Image& intensity);

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  Projector projector_;
  Image thickness_;
  std::vector<Image> interactions_;
  /// For the signal and its mean square; empty if the wave is carried from plane to plane.
  std::vector<std::unique_ptr<ImageFormation>> formations_;
  std::optional<WavePropagator> propagator_;
  Image wave_;
  Image profiles_;
  std::optional<Length> profiles_start_;
  const DeviceTally* phase_steps_ = nullptr;
};

}  // namespace phaseline
