// A Gaussian blur followed by binning, done as one strided sum along each axis.
#pragma once

#include <optional>

#include "core/backend.hpp"
#include "core/kernels/padding.hpp"

namespace phaseline {

enum class Reduction { mean, sum };

/// A Gaussian's full width at half maximum, in units of its σ.
inline constexpr double fwhm_per_sigma = 2.3548200450309493;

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

class Decimator {
 public:
  Decimator(Backend& backend, const DecimationSpec& spec);
  /// `out` may be `in`.
  void run(const Image& in, const Image& out);

 private:
  struct Taps {
    Image weights;
    int count = 0;
    int start = 0;
  };

  [[nodiscard]] Taps make_taps(const DecimationAxis& axis, int length) const;
  void correlate(const Image& in, const Image& out, bool vertical);

  Backend* backend_;
  DecimationSpec spec_;
  Taps along_x_;
  Taps along_y_;
  Image between_;
};

}  // namespace phaseline
