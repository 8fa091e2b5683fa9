#include "physics/detectors/photon_noise.hpp"

#include <numeric>

#include "core/decimation.hpp"
#include "physics/detectors/detection_kernels.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// Of white noise after a Gaussian and a pixel, at f cycles a pixel: Σ exp(-4π²σ²(f + k)²) sinc²(f + k).
double noise_power(double sigma, double f) {
  const auto aliases = static_cast<int>(std::min(1 + 1 / sigma, 1e4));
  double power = 0;
  for (int k = -aliases; k <= aliases; ++k) {
    const double angle = pi * (f + k);
    power += std::exp(-4 * std::pow(sigma * angle, 2)) * std::pow(sinc(f + k), 2);
  }
  return power;
}

/// The symmetric filter whose gain is the square root of that power.
Taps noise_taps(Backend& queue, double sigma, Precision precision) {
  const int reach = sigma > 0 ? static_cast<int>(std::ceil(4 * sigma)) + 1 : 0;
  const int frequencies = 16 * reach;
  std::vector<double> taps(2 * reach + 1, reach == 0 ? 1 : 0);
  for (int k = 0; k < frequencies; ++k) {
    const double f = (k + 0.5) / (2 * frequencies);
    const double gain = std::sqrt(noise_power(sigma, f));
    for (int i = -reach; i <= reach; ++i) taps[reach + i] += gain * std::cos(2 * pi * f * i);
  }
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
  return {upload(queue, from_doubles(taps, {2 * reach + 1, 1}, precision)), -reach};
}

}  // namespace

PhotonNoise::PhotonNoise(Backend& queue, Extent detector, std::array<double, 2> psf_sigma, double quantum,
                         bool is_periodic, Precision precision)
    : queue_(&queue),
      quantum_(quantum),
      along_x_(noise_taps(queue, psf_sigma[0], precision)),
      along_y_(noise_taps(queue, psf_sigma[1], precision)),
      margin_(is_periodic ? Offset{} : Offset{-along_x_.start, -along_y_.start}),
      deviations_(queue.allocate({detector.width + 2 * margin_.x, detector.height + 2 * margin_.y},
                                 real_type(precision), 1)),
      between_(queue.allocate({deviations_.width(), detector.height}, deviations_.type(), 1)),
      noise_(queue.allocate(detector, deviations_.type(), 1)) {
  along_x_.start += margin_.x;
  along_y_.start += margin_.y;
}

const Image& PhotonNoise::draw(const Image& absorbed, const kernels::Illumination& light,
                               const kernels::NoiseKey& key) {
  const Image squares = absorbed.frames() > 1 ? absorbed.frame(1) : Image();
  queue_->launch<kernels::AbsorbPhotons>(deviations_, absorbed, squares, quantum_, light, margin_, key);
  correlate(*queue_, deviations_, between_, true, along_y_, 1, Border::periodic);
  correlate(*queue_, between_, noise_, false, along_x_, 1, Border::periodic);
  return noise_;
}

}  // namespace phaseline
