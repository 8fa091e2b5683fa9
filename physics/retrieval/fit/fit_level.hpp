// A fit of holograms on one grid: its maps, and the weights that follow from the noise.
#pragma once

#include "physics/retrieval/background.hpp"
#include "physics/retrieval/fit/grids.hpp"
#include "physics/retrieval/fit/hologram_fit.hpp"

namespace phaseline {

/// What holds for the frame that is being fitted, on every grid.
struct FitConditions {
  /// Of a pixel of the empty beam.
  double noise = 0;
  /// Total variation is weighted as if the noise were no less than this.
  double caution = 0;
  /// That of the start, in radians, if the object stands clear of one.
  std::optional<BackgroundFit> background;
  /// A frame that is zero outside the support, or empty.
  Image support;
  /// Those that have been run. The first ones hold back what a start far from the holograms would throw
  /// about.
  int rounds = 0;
};

class FitLevel {
 public:
  /// The steps that L-BFGS remembers. More gain less than reading them costs.
  static constexpr int history = 3;
  /// Real images of its grid.
  static int images(const HologramSetup& setup);

  FitLevel(Backend& backend, const HologramSetup& setup, const FitGrid& grid, NonlinearOptions options,
           const Observer& observer);

  /// Starts from maps of the frame, or from those of another level, which must be the same each time.
  void start(const Image& frame_maps) { from_frame_.run(frame_maps, maps_); }
  void start(const FitLevel& coarser);
  void set_support(const Image& support);

  struct Round {
    int iterations;
    /// The RMS change of the phase within the frame; with nothing to fix its zero, less the mean.
    double change;
    /// True if something was still held back.
    bool was_wary;
  };

  /// Sets the weights anew, and takes some steps.
  Round improve(const FitConditions& conditions, int iterations);

  /// The samples from which the phase changes by more than that to the next, as a share of the frame's.
  [[nodiscard]] double steep_share(double radians) const;
  void to_frame(const Image& frame_maps) const { to_frame_.run(maps_, frame_maps); }
  [[nodiscard]] const Image& maps() const { return maps_; }
  [[nodiscard]] HologramFit& fit() { return fit_; }
  [[nodiscard]] double step() const { return fit_.grid().step; }

 private:
  /// A Gaussian blur, by way of a coarser grid.
  struct Smoother {
    Resampler down;
    Image coarse;
    Resampler up;
  };

  [[nodiscard]] Smoother make_smoother() const;
  [[nodiscard]] Region frame_on_grid() const;
  /// The mean curvature of the misfit for a sample of the phase. The weights are relative to it.
  [[nodiscard]] double curvature() const;
  /// The constraints and the total variation, which both maps have.
  Prior common_prior(int map, const FitConditions& conditions);
  [[nodiscard]] kernels::Envelope common_envelope(const Prior& prior) const;
  void set_phase_prior(const FitConditions& conditions);
  void set_absorption_prior(const FitConditions& conditions);

  Backend* backend_;
  HologramSetup setup_;
  NonlinearOptions options_;
  HologramFit fit_;
  Image maps_;
  Image bias_;
  Image scratch_;
  Image support_;
  /// With free absorption: what δ/β would make of the phase.
  Image tied_absorption_;
  Lbfgs minimiser_;
  Resampler from_frame_;
  Resampler to_frame_;
  std::optional<Resampler> from_coarser_;
  Smoother smoother_;
};

}  // namespace phaseline
