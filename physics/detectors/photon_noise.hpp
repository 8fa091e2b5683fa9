// The X-ray photon noise behind a scintillator, whose light spreads only after the photons are absorbed.
#pragma once

#include "core/decimation.hpp"

namespace phaseline {

namespace kernels {
struct Illumination;
struct NoiseKey;
}  // namespace kernels

/// It draws the photons of each pixel once, and filters their deviations from the mean so that these have the
/// covariance of photons that land anywhere and are blurred and binned. A finer grid then costs nothing more.
class PhotonNoise {
 public:
  /// `psf_sigma` is in pixels. `quantum` is the signal of a photon, averaged over the empty beam's signal.
  PhotonNoise(Backend& queue, Extent detector, std::array<double, 2> psf_sigma, double quantum,
              bool is_periodic, Precision precision);

  /// `absorbed` is each pixel's mean signal before the light spreads, and for several energies in a second
  /// frame its mean square over `quantum`. Returns the noise to add to the blurred mean.
  const Image& draw(const Image& absorbed, const kernels::Illumination& light, const kernels::NoiseKey& key);

 private:
  Backend* queue_;
  double quantum_;
  Taps along_x_;
  Taps along_y_;
  /// The pixels beyond the detector whose light reaches it.
  Offset margin_;
  Image deviations_;
  Image between_;
  Image noise_;
};

}  // namespace phaseline
