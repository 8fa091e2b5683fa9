// A Gaussian blur followed by binning, done as one strided sum along each axis.
#pragma once

#include "core/backend.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline {

enum class Reduction { mean, sum };

/// A Gaussian's full width at half maximum, in units of its σ.
inline constexpr double fwhm_per_sigma = 2.3548200450309493;

/// sin(πx)/(πx): what a box leaves of a wave with x cycles across it.
inline double sinc(double x) { return x == 0 ? 1 : std::sin(kernels::pi * x) / (kernels::pi * x); }

/// Output pixel i covers the `factor` input pixels from offset + i · factor.
struct DecimationAxis {
  int factor = 1;
  int offset = 0;
  /// In input pixels; zero bins without blur.
  double sigma = 0;
  /// Where a sampled Gaussian is cut off; by default at gaussian_reach().
  std::optional<int> reach = {};
};

struct DecimationSpec {
  Extent input;
  Extent output;
  DecimationAxis x;
  DecimationAxis y;
  Reduction reduction = Reduction::mean;
  /// A periodic blur multiplies the DFT by exp(-2π²σ²f²); the others use a sampled, normalised Gaussian. The
  /// two agree to 1e-6 from σ = 1.7 up.
  Border border = Border::edge;
  Precision precision = Precision::float32;
};

/// How many pixels to each side a sampled Gaussian reaches.
int gaussian_reach(double sigma);
/// 2 · reach + 1 weights, of which the middle one is 1.
std::vector<double> sampled_gaussian(double sigma, int reach);

/// Weights for kernels::Correlate, on the back end.
struct Taps {
  Image weights;
  int start = 0;
};

/// Those of one axis, which has `length` input pixels.
Taps decimation_taps(Backend& backend, const DecimationSpec& spec, const DecimationAxis& axis, int length);

/// One pass of kernels::Correlate over each frame.
void correlate(Backend& backend, const Image& in, const Image& out, bool vertical, const Taps& taps, int step,
               Border border);

class Decimator {
 public:
  Decimator(Backend& backend, const DecimationSpec& spec);
  /// `out` may be `in`.
  void run(const Image& in, const Image& out);

 private:
  Backend* backend_;
  DecimationSpec spec_;
  Taps along_x_;
  Taps along_y_;
  Image between_;
};

}  // namespace phaseline
