// The forward model of in-line imaging, and its adjoint: from maps of an object to what the detector records
// at each distance.
#pragma once

#include "core/fourier/diffraction.hpp"
#include "core/resampling.hpp"
#include "physics/correction/shift.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// The physics. Its pixels are those of the most magnified hologram, at the sample.
///
/// The first map is the phase lag p at the mean energy, and the wave is exp(-(κ + i) p), with κ = β/δ. With
/// free absorption it is exp(-b - ip), and b is the second map.
struct HologramSetup {
  struct Hologram {
    /// That of a plane wave with the same image.
    Length distance;
    /// Its own pixels in one of the setup's.
    double zoom = 1;
    /// The FWHM, at the sample.
    Lengths blur;
  };

  HologramSetup(const Retrieval& retrieval, Extent size);

  [[nodiscard]] int count() const { return static_cast<int>(holograms.size()); }
  [[nodiscard]] int maps() const { return free_absorption ? 2 : 1; }
  /// The mean of πλz/pixel² over the holograms: χ is that times f², in cycles per pixel.
  [[nodiscard]] kernels::Chirp mean_chirp() const;

  Extent frame;
  Lengths pixel;
  Energy energy;
  /// Few enough to propagate each.
  std::vector<Attenuated> spectrum;
  std::vector<Hologram> holograms;
  double kappa;
  bool free_absorption;
  Precision precision;
};

/// How the object and the holograms are sampled.
struct FitGrid {
  /// Pixels to a sample. Above 1, the holograms are binned as much.
  double step;
  /// It is periodic.
  Extent extent;
  /// The sample in the frame's first corner.
  Offset origin;
  /// The part of each hologram that is modelled, in its own binned pixels.
  std::vector<Region> fitted;

  [[nodiscard]] int binning() const { return std::max(static_cast<int>(step), 1); }
  [[nodiscard]] Extent binned(Extent frame) const {
    return {frame.width / binning(), frame.height / binning()};
  }
};

/// Its images have a frame for each hologram, binned and transposed, with zeros outside what is fitted.
class HologramModel {
 public:
  HologramModel(Backend& backend, const HologramSetup& setup, const FitGrid& grid);

  /// How far the object lies off its place in one hologram.
  void set_shift(int hologram, Shift shift);

  void forward(const Image& maps, const Image& images);
  /// The gradient of Σ weights · images at the maps that forward() has just had.
  void adjoint(const Image& maps, const Image& weights, const Image& gradient);
  /// As Diffraction's.
  bool try_round_trip(const Image& maps, const Image& measured, const Image& residual,
                      const Image& gradient) {
    return detectors_.empty() && diffraction_->try_round_trip(maps, measured, residual, gradient);
  }
  [[nodiscard]] bool is_fused() const { return diffraction_->is_fused(); }

 private:
  double step_;
  std::unique_ptr<Diffraction> diffraction_;
  /// From the intensity to each hologram's pixels, and back. There are none if those are its samples.
  std::vector<Resampler> detectors_;
  std::vector<Resampler> spreaders_;
  Image intensity_;
};

}  // namespace phaseline
