// From bodies to the intensity on the fine grid, for one tile at one moment.
#pragma once

#include "core/decimation.hpp"
#include "physics/simulation/thickness_maps.hpp"

namespace phaseline {

/// In radians, between neighbouring samples.
struct PhaseSteps {
  double largest = 0;
  /// Without those at walls, which no grid can soften; zero unless it is above π.
  double steepest_slope = 0;
};

/// Its images are of the window, transposed: frame 0 has the signal, and frame 1, if the plan needs it, the
/// mean square. Each holds until the next is made.
class Imager {
 public:
  /// The plan must outlive it. `keeps_wave` makes wave() available, for one energy.
  Imager(Backend& queue, const SimulationPlan& plan, bool keeps_wave, Timings* timings,
         const Observer* observer);

  /// From the source's point on the axis, with the wave carried through every plane.
  const Image& coherent(const Moment& moment);
  /// From the whole source, unless its blur is a plain one; that is left to the detector.
  const Image& partially_coherent(const Moment& moment);
  /// The sample's layers on the whole grid.
  Image truth(const Moment& moment);

  /// After coherent(): the wave at the detector, on the whole grid.
  [[nodiscard]] Image wave() const { return formation_->wave(); }
  [[nodiscard]] bool is_fused() const { return formation_->is_fused(); }

  /// Makes the next image count towards phase_steps().
  void measure_phase_steps() { measures_steps_ = true; }
  /// Waits for the queue.
  [[nodiscard]] PhaseSteps phase_steps() const;

 private:
  struct Point {
    Lengths position;
    /// Along x and along y.
    std::vector<std::array<Taps, 2>> blurs;
  };

  [[nodiscard]] std::vector<Screen> screens_for(const Moment& moment, Lengths point, bool has_masks);
  void form(const FormationInput& input);
  void update_profiles(const Moment& moment);
  void tally_phase_steps(const Screen& screen);
  void show_masks(const Moment& moment);
  /// Writes or adds a point's blurred image; with a line, as the masks let that through.
  void gather(const Point& point, std::optional<int> line, bool add);

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  const Observer* observer_;
  ThicknessMaps maps_;
  std::unique_ptr<ImageFormation> formation_;
  /// Of all layers at the line with the most signal, and of the masks' at each line.
  Image brightest_interactions_;
  std::vector<Image> mask_interactions_;
  std::vector<Point> points_;

  Image coherent_;
  Image half_blurred_;
  Image blurred_;
  Image sum_;
  /// Their thickness, laid out as the images are.
  Image masks_;
  Image profiles_;
  std::optional<Length> profiles_start_;

  bool measures_steps_ = false;
  DeviceTally steps_;
  DeviceTally slopes_;
};

}  // namespace phaseline
