// How far the image of a phase map is from a radiograph, under the full Fresnel model.
#pragma once

#include "core/decimation.hpp"
#include "core/fourier/fourier_filter.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/fit_kernels.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// The unknown is the phase on a grid twice as fine as the pixels, over the frame and a margin. The objective
/// is half the squared misfit of the blurred and binned intensity, plus kernels::Penalties.
class FresnelFit {
 public:
  /// Real images of the fine grid that it holds, counting a complex one as two.
  static constexpr int images = 10;

  /// The frame with its margin, in pixels.
  static Extent padded_extent(const Retrieval& retrieval, Extent frame);

  /// The weight, for each pixel, that ties a fit without noise to its start. It grows as the square of the
  /// contrast transfer does, so that the same coarse detail stays Paganin's at any distance.
  static double least_anchor(const Retrieval& retrieval);

  FresnelFit(Backend& backend, const Retrieval& retrieval, Extent frame);

  /// Takes a corrected frame, and a first estimate of its attenuation, which becomes start().
  void set_frame(const Image& transmission, const Image& attenuation, const kernels::Penalties& penalties);
  [[nodiscard]] const Image& start() const { return start_; }
  /// The attenuation of each pixel of the frame.
  void to_attenuation(const Image& phase, const Image& attenuation);

  double evaluate(const Image& phase, const Image& gradient);
  /// Applies a rough inverse of the Hessian. `out` may be `in`.
  void precondition(const Image& in, const Image& out);
  /// The RMS residual of the last evaluation, as a share of the empty beam.
  [[nodiscard]] double misfit() const { return misfit_; }

 private:
  [[nodiscard]] GainTable inverse_transfer(const Retrieval& retrieval) const;

  Backend* backend_;
  Precision precision_;
  double kappa_;
  Energy energy_;
  Length distance_;
  Extent padded_;
  Extent fine_;
  Offset origin_;
  Region fitted_;
  Border border_;
  double border_value_;
  kernels::Penalties penalties_;
  double misfit_ = 0;

  WavePropagator propagator_;
  std::unique_ptr<Fft> real_fft_;
  GainTable preconditioner_;
  Taps along_x_;
  Taps along_y_;
  Decimator to_frame_;
  Image measured_;
  Image residual_;
  Image between_;
  Image start_;
  Image intensity_;
  Image wave_;
  Image travelled_;
  Image spectrum_;
};

}  // namespace phaseline
