// Naive double-precision versions of the formulas, which share no code with the product.
#pragma once

#include "core/kernels/padding.hpp"
#include "tests/support/support.hpp"

namespace phaseline::test::reference {

using Wave = std::vector<std::complex<double>>;
/// Of frequencies in cycles per pixel.
using Gain = std::function<std::complex<double>(double fx, double fy)>;

/// The sum that defines the 2-D DFT, with exp(sign · 2πi fx) and no normalisation.
Wave dft(const Wave& values, Extent extent, int sign);
/// IDFT(gain · DFT(values))
Wave multiply_spectrum(const Wave& values, Extent extent, const Gain& gain);

/// Walks from the image to each position, turning round at its borders.
Values pad(const Values& image, Extent extent, Extent padded, Offset origin, Border border,
           double constant = 0);
Values crop(const Values& image, Extent extent, Region region);
/// Centres, pads, multiplies the spectrum and crops.
Values filter(const Values& image, Extent extent, Extent padded, Border border, const Gain& gain,
              double constant = 0);

/// A real-space Gaussian of `reach` pixels to each side, normalised.
Values blur(const Values& image, Extent extent, double sigma_x, double sigma_y, int reach, Border border);
Values block_mean(const Values& image, Extent extent, Extent block);

Values interleaved(const Wave& wave);
Values intensity(const Wave& wave);

}  // namespace phaseline::test::reference
