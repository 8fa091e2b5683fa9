#pragma once

#include <numbers>

#include "core/kernels/complex.hpp"

namespace phaseline::kernels {

/// What a micrometre of one material does to a wave of one energy.
template <class Real>
struct alignas(2 * sizeof(Real)) Interaction {
  Real log2_amplitude;  ///< -2πβ/(λ ln 2)
  Real turns;           ///< -δ/λ
};

/// A propagator on a grid: over a distance z in metres, it turns DFT bin (k, l) by z · (x · k² + y · l²).
struct Chirp {
  double x;
  double y;
};

/// 2^log2_amplitude · exp(2πi turns). Whole turns come off exactly, so a thick sample loses no more digits
/// than its thickness has.
template <class Real>
PHASELINE_HD Complex<Real> transmitted_wave(Real log2_amplitude, Real turns) {
  const Real phase = static_cast<Real>(2 * pi) * (turns - std::rint(turns));
  const Real amplitude = std::exp2(log2_amplitude);
#ifdef __CUDA_ARCH__
  // Within ±π the special-function unit is good to 4e-7, a few roundings of the transform that follows.
  if constexpr (std::is_same_v<Real, float>) return {amplitude * __cosf(phase), amplitude * __sinf(phase)};
#endif
  return {amplitude * std::cos(phase), amplitude * std::sin(phase)};
}

/// 2 Re(c · overlap), where a thickness t transmits exp(ct). For overlap = u conj(v), that is the derivative
/// of 2 Re(u conj(v)) with respect to t.
template <class Real, class Lanes>
PHASELINE_HD Lanes intensity_slope(Interaction<Real> interaction, const Complex<Lanes>& overlap) {
  return overlap.re * (static_cast<Real>(2 * std::numbers::ln2) * interaction.log2_amplitude) -
         overlap.im * (static_cast<Real>(4 * pi) * interaction.turns);
}

}  // namespace phaseline::kernels
