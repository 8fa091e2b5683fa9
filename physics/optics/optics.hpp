// Transmission and free-space propagation.
#pragma once

#include "core/fourier/image_formation.hpp"
#include "physics/materials/material.hpp"

namespace phaseline {

/// u = exp(-(2π/λ)(β + iδ)T), as the kernels take it.
kernels::Interaction<double> interaction_of(OpticalConstants constants, Energy energy);

/// A transfer function H(fx, fy) = along_x(fx) · along_y(fy), each in DFT order.
struct SeparableTransfer {
  std::vector<std::complex<double>> along_x;
  std::vector<std::complex<double>> along_y;
};

/// H = exp(-iπλz f²) on the DFT grid. A window on it would remove intensity, which reads as absorption.
SeparableTransfer fresnel_propagator(Extent grid, Lengths pixel, Energy energy, Length distance);

/// The same for any distance.
kernels::Chirp fresnel_chirp(Extent grid, Lengths pixel, Energy energy);

/// How many pixels sideways the finest detail of a grid travels: λz/(2 · pixel²).
double propagation_reach(Length pixel, Energy energy, Length distance);

/// pixel²/(λz), of the geometric mean of the two sides. Infinite at zero distance.
double fresnel_number(Lengths pixel, Energy energy, Length distance);

/// "contact", "near field" or "holographic".
std::string_view regime_of(double fresnel_number);

/// Below this Fresnel number an edge shows several fringes, and the transport-of-intensity equation fails.
inline constexpr double holographic_limit = 0.05;

enum class Propagator {
  fresnel,
  angular_spectrum,  ///< H = exp(2πi z (√(1/λ² - f²) - 1/λ)): exact, but not separable
};

/// Multiplies the DFT of a wave by a propagator, and by the factor that the inverse transform leaves out.
void multiply_by_propagator(Backend& backend, const Image& spectrum, Lengths pixel, Energy energy,
                            Length distance, Propagator kind);

/// Propagates waves on one periodic grid, in place, by any distance.
class WavePropagator {
 public:
  WavePropagator(Backend& backend, Extent grid, Lengths pixel, Precision precision, Propagator kind);
  void run(const Image& wave, Energy energy, Length distance);

 private:
  Backend* backend_;
  Extent grid_;
  Lengths pixel_;
  Precision precision_;
  Propagator kind_;
  std::unique_ptr<Fft> fft_;
};

/// A complex wave after `distance`, of either sign, on its own periodic grid. The result is on the back end.
Image propagate(Backend& backend, const Image& wave, Lengths pixel, Energy energy, Length distance,
                Propagator kind = Propagator::fresnel);

/// The wave behind a map of thickness in micrometres. The result is on the back end.
Image transmit(Backend& backend, const Image& thickness_um, OpticalConstants constants, Energy energy);

}  // namespace phaseline
