// One frame of a simulation, on one queue.
#pragma once

#include "core/operations.hpp"
#include "physics/detectors/photon_noise.hpp"
#include "physics/detectors/tail_blur.hpp"
#include "physics/simulation/gratings/order_imager.hpp"
#include "physics/simulation/imager.hpp"
#include "physics/simulation/scatter_blur.hpp"

namespace phaseline {

/// Which frame of a scan.
struct Exposure {
  enum class Kind { dark, flat, projection };
  Kind kind;
  int index;

  /// Frames are numbered as they are taken: darks, flats, projections.
  static Exposure numbered(int number, const ScanPlan& scan);
};

/// How many frames of that kind in a row share one look at the sample and the optics.
int frames_per_look(const Experiment& experiment, Exposure::Kind kind);

/// What to keep besides the detector's image and the ground truth.
struct Extras {
  /// The intensity on the fine grid, from the source's central point and before any blur.
  bool fine = false;
  bool wavefield = false;
};

class Simulator {
 public:
  /// The plan must outlive it. The observer can interrupt a frame.
  Simulator(Backend& queue, const SimulationPlan& plan, Extras extras, Timings* timings,
            const Observer* observer = nullptr);

  void run(Exposure exposure);
  /// The exposure that was run last, once more: with the noise of that seed, or with none.
  void detect(Exposure exposure, std::optional<std::uint64_t> seed);

  /// These are on the back end, and hold the last run.
  [[nodiscard]] const Image& image() const { return image_; }
  /// A frame for each of the sample's materials, in micrometres; empty if it has none.
  [[nodiscard]] const Image& truth() const { return truth_; }
  [[nodiscard]] const Image& fine() const { return fine_; }
  [[nodiscard]] const Image& wavefield() const { return wavefield_; }

  /// The range is that of the projections. Waits for the queue.
  [[nodiscard]] kernels::Tally tally() const;
  /// Throws InputError if any image so far was not. Waits for the queue.
  void require_finite() const;
  /// In those projections that were checked: every 64th.
  [[nodiscard]] PhaseSteps phase_steps() const { return imager_ ? imager_->phase_steps() : PhaseSteps{}; }
  [[nodiscard]] bool is_fused() const { return imager_ && imager_->is_fused(); }

 private:
  [[nodiscard]] Beam::State beam_during(Exposure exposure) const;
  void expose(Exposure exposure, const Beam::State& beam);
  /// Writes or adds a tile's share of the mean images.
  void expose_moment(const Moment& moment, double weight, bool add);
  void expose_wave(const Moment& moment, double weight, bool add);
  void read_orders(Exposure exposure);
  void keep_extras(const Image& coherent, PasteOptions where);
  void decimate_into(Decimator& decimator, const Image& in, const Image& out, const PasteOptions& where);
  [[nodiscard]] kernels::Illumination illumination(const Beam::State& beam) const;

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  /// One of the two.
  std::optional<Imager> imager_;
  std::optional<OrderImager> order_imager_;
  std::optional<ScatterBlur> scatter_blur_;
  std::optional<TailBlur> tail_blur_;
  Decimator to_pixels_;
  std::optional<Decimator> to_absorbed_;
  std::optional<Decimator> truth_to_pixels_;
  std::optional<PhotonNoise> photon_noise_;
  DeviceTally projection_tally_;
  DeviceTally reference_tally_;

  Image tile_;
  /// The mean of each pixel, relative to the empty beam: behind the detector's blur, and before it.
  Image signal_;
  Image absorbed_;
  Image image_;
  Image truth_;
  Image fine_;
  Image wavefield_;
  /// The kind and the number of the look that was taken last.
  std::optional<std::pair<Exposure::Kind, int>> look_;
};

}  // namespace phaseline
