#include "core/statistics.hpp"

#include "core/statistics_kernels.hpp"

namespace phaseline {

Census census_of(Backend& backend, const Image& frame) {
  return with_real(precision_for(frame.type()), [&]<class Real>(Real) {
    using Kernel = kernels::Moments<Real>;
    const kernels::Sums sums = backend.sum(Kernel{frame.data<Real>(), frame.extent()}, frame.extent());
    return Census{sums[Kernel::total], std::isfinite(sums[Kernel::total]), sums[Kernel::negatives] > 0};
  });
}

double noise_level(Backend& backend, const Image& frame) {
  if (frame.width() < 3 || frame.height() < 3) return 0;
  constexpr double mean_size_within_3_sigma = 0.7912;
  double sigma = 1e18;
  for (int pass = 0; pass < 7; ++pass) {
    with_real(precision_for(frame.type()), [&]<class Real>(Real) {
      using Kernel = kernels::Roughness<Real>;
      const kernels::Sums sums =
          backend.sum(Kernel{frame.data<Real>(), frame.extent(), static_cast<Real>(3 * sigma)},
                      {frame.width() - 2, frame.height() - 2});
      sigma = sums[Kernel::total] / std::max(sums[Kernel::count], 1.0) / mean_size_within_3_sigma;
    });
  }
  return sigma;
}

}  // namespace phaseline
