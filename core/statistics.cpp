#include "core/statistics.hpp"

#include "core/statistics_kernels.hpp"

namespace phaseline {

Census census_of(Backend& backend, const Image& frame) {
  using Term = kernels::Moments<float>;
  const kernels::Sums sums = backend.sum<kernels::Moments>(frame.extent(), frame);
  return {sums[Term::total], std::isfinite(sums[Term::total]), sums[Term::negatives] > 0};
}

double contrast_of(Backend& backend, const Image& frames) {
  using Term = kernels::Moments<float>;
  const Extent all{frames.width(), frames.height() * frames.frames()};
  const kernels::Sums sums = backend.sum<kernels::Moments>(all, frames.reshaped(all));
  const auto count = static_cast<double>(all.area());
  return std::sqrt(std::max(sums[Term::squares] / count - std::pow(sums[Term::total] / count, 2), 0.0));
}

double noise_level(Backend& backend, const Image& frame) {
  if (frame.width() < 3 || frame.height() < 3) return 0;
  constexpr double mean_size_within_3_sigma = 0.7912;
  double sigma = 1e18;
  for (int pass = 0; pass < 7; ++pass) {
    using Term = kernels::Roughness<float>;
    const kernels::Sums sums =
        backend.sum<kernels::Roughness>({frame.width() - 2, frame.height() - 2}, frame, 3 * sigma);
    sigma = sums[Term::total] / std::max(sums[Term::count], 1.0) / mean_size_within_3_sigma;
  }
  return sigma;
}

}  // namespace phaseline
