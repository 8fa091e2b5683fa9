#include "physics/retrieval/fit/noise_meter.hpp"

#include "physics/retrieval/fit/fit_kernels.hpp"

namespace phaseline {

NoiseMeter::NoiseMeter(Backend& backend, Extent frame, int frames, Precision precision) : backend_(&backend) {
  if (std::min(frame.width, frame.height) < 3) return;
  const auto tiles = [](int size) { return std::clamp((size - 2) / kernels::TileNoise<float>::side, 1, 32); };
  variances_ = backend.allocate({tiles(frame.width), tiles(frame.height)}, real_type(precision), frames);
}

double NoiseMeter::measure(const Image& frames) const {
  if (variances_.empty()) return 0;
  backend_->launch<kernels::TileNoise>(variances_, frames);
  std::vector<double> variances = to_doubles(download(*backend_, variances_));
  const auto quiet = variances.begin() + std::ssize(variances) / 5;
  std::ranges::nth_element(variances, quiet);
  // The variance of a tile of white noise scatters by 17%, so the quietest fifth lie below this share of it.
  constexpr double share_at_a_fifth = 0.86;
  return std::sqrt(*quiet / share_at_a_fifth);
}

}  // namespace phaseline
