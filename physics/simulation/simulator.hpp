// One frame of a simulation, on one queue.
#pragma once

#include "core/decimation.hpp"
#include "physics/simulation/imager.hpp"

namespace phaseline {

namespace kernels {
struct Illumination;
struct NoiseKey;
}  // namespace kernels

/// Which frame of a scan.
struct Exposure {
  enum class Kind { dark, flat, projection };
  Kind kind;
  int index;

  /// Frames are numbered as they are taken: darks, flats, projections.
  static Exposure numbered(int number, const ScanPlan& scan);
};

/// What to keep besides the detector's image and the ground truth.
struct Extras {
  /// The intensity on the fine grid, before any blur.
  bool fine = false;
  bool wavefield = false;
};

class Simulator {
 public:
  /// The plan must outlive it.
  Simulator(Backend& queue, const SimulationPlan& plan, Extras extras, Timings* timings);

  void run(Exposure exposure);

  /// These are on the back end, and hold the last run.
  [[nodiscard]] const Image& image() const { return image_; }
  /// A frame for each of the sample's materials, in micrometres; empty if it has none.
  [[nodiscard]] const Image& truth() const { return truth_; }
  [[nodiscard]] const Image& fine() const { return fine_; }
  [[nodiscard]] const Image& wavefield() const { return wavefield_; }

  /// The range is that of the projections. Waits for the queue.
  [[nodiscard]] kernels::Tally tally() const;
  /// In radians, between neighbouring samples, in those projections that were checked: every 64th.
  [[nodiscard]] double largest_phase_step() const { return std::max(phase_steps_.read().range().high, 0.0F); }
  [[nodiscard]] bool is_fused() const { return imager_.is_fused(); }

 private:
  void expose_tile(Exposure exposure, Offset tile, const Beam::State& beam);
  void detect_tile(Offset tile, const Beam::State& beam, kernels::NoiseKey key);
  void keep_extras(Offset tile);
  /// `per_pixel` samples of the target make a pixel; `level` is its brightness on the axis.
  [[nodiscard]] kernels::Illumination illumination(const Beam::State& beam, int per_pixel,
                                                   double level) const;
  /// Decimates into a tile of `out`.
  void decimate_into(Decimator& decimator, const Image& in, const Image& out, Offset tile, double weight,
                     bool add);

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  Imager imager_;
  /// True if photon noise is drawn on the fine grid, between the source's blur and the detector's.
  bool absorbs_first_;
  std::optional<Decimator> source_blur_;
  std::optional<Decimator> to_pixels_;
  std::optional<Decimator> truth_to_pixels_;
  DeviceTally projection_tally_;
  DeviceTally reference_tally_;
  DeviceTally phase_steps_;

  Image intensity_;
  Image instant_;
  Image absorbed_;
  Image tile_;
  Image signal_;
  Image image_;
  Image truth_;
  Image fine_;
  Image wavefield_;
  /// What intensity_ shows, if the next frame of that kind will look the same.
  std::optional<Exposure::Kind> reusable_;
};

}  // namespace phaseline
