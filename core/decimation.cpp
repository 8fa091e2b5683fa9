#include "core/decimation.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// The inverse DFT of a Gaussian. A narrow one is cut off at Nyquist's frequency, which leaves tails that
/// alternate in sign and fall as 1/i², so they are kept for the whole period or 256 pixels.
std::vector<double> band_limited_gaussian(double sigma, int length) {
  const int reach = std::min(length / 2, 256);
  std::vector<double> weights(2 * reach + 1, 0);
  for (int k = 0; k <= length / 2; ++k) {
    const double f = static_cast<double>(k) / length;
    const double gain = std::exp(-2 * pi * pi * sigma * sigma * f * f) * (k == 0 || 2 * k == length ? 1 : 2);
    for (int i = 0; i <= reach; ++i) weights[reach + i] += gain * std::cos(2 * pi * f * i);
  }
  if (2 * reach == length) weights.back() /= 2;  // Both ends fall on the same pixel.
  for (int i = 1; i <= reach; ++i) weights[reach - i] = weights[reach + i];
  return weights;
}

}  // namespace

std::vector<double> sampled_gaussian(double sigma, int reach) {
  std::vector<double> weights(2 * reach + 1, 1);
  for (int i = 1; i <= reach; ++i)
    weights[reach - i] = weights[reach + i] = std::exp(-0.5 * i * i / (sigma * sigma));
  return weights;
}

int gaussian_reach(double sigma) { return static_cast<int>(std::lround(5.5 * sigma)); }

Taps decimation_taps(Backend& backend, const DecimationSpec& spec, const DecimationAxis& axis, int length) {
  if (axis.factor < 1) throw InputError("a binning factor must be at least 1, not ", axis.factor);
  require(axis.sigma >= 0 && axis.sigma <= 1e6, "cannot blur with a sigma of ", axis.sigma, " pixels");
  const bool band_limited = spec.border == Border::periodic && axis.sigma > 0 && axis.sigma < 1.69;
  const std::vector<double> blur =
      band_limited ? band_limited_gaussian(axis.sigma, length)
                   : sampled_gaussian(axis.sigma, axis.reach.value_or(gaussian_reach(axis.sigma)));
  const double divisor =
      std::accumulate(blur.begin(), blur.end(), 0.0) * (spec.reduction == Reduction::mean ? axis.factor : 1);
  std::vector<double> taps(blur.size() + axis.factor - 1, 0);
  for (std::size_t i = 0; i < blur.size(); ++i) {
    for (int k = 0; k < axis.factor; ++k) taps[i + k] += blur[i] / divisor;
  }
  return {upload(backend, from_doubles(taps, {static_cast<int>(taps.size()), 1}, spec.precision)),
          axis.offset - static_cast<int>(blur.size() / 2)};
}

void correlate(Backend& backend, const Image& in, const Image& out, bool vertical, const Taps& taps, int step,
               Border border) {
  backend.launch<kernels::Correlate>(out, in, vertical, taps.weights, taps.start, step, border);
}

Decimator::Decimator(Backend& backend, const DecimationSpec& spec)
    : backend_(&backend),
      spec_(spec),
      along_x_(decimation_taps(backend, spec, spec.x, spec.input.width)),
      along_y_(decimation_taps(backend, spec, spec.y, spec.input.height)),
      between_(backend.allocate({spec.input.width, spec.output.height}, real_type(spec.precision), 1)) {}

void Decimator::run(const Image& in, const Image& out) {
  in.require(backend_->memory(), spec_.input, between_.type());
  out.require(backend_->memory(), spec_.output, between_.type());
  for (int frame = 0; frame < in.frames(); ++frame) {
    // Down the columns first: that pass reads the most, and reads whole rows at a time.
    correlate(*backend_, in.frame(frame), between_, true, along_y_, spec_.y.factor, spec_.border);
    correlate(*backend_, between_, out.frame(frame), false, along_x_, spec_.x.factor, spec_.border);
  }
}

}  // namespace phaseline
