#include "physics/retrieval/differential/separable_filter.hpp"

#include <numeric>

#include "physics/retrieval/differential/separable_kernels.hpp"

namespace phaseline {

SeparableFilter::SeparableFilter(Backend& queue, std::vector<double> weights, const Image& like)
    : queue_(&queue),
      weights_(std::move(weights)),
      taps_{upload(queue, from_doubles(weights_, {static_cast<int>(weights_.size()), 1},
                                       precision_for(like.type()))),
            -static_cast<int>(weights_.size() / 2)},
      between_(queue.allocate(like.extent(), like.type(), 1)) {}

SeparableFilter SeparableFilter::gaussian(Backend& queue, double sigma, const Image& like) {
  std::vector<double> weights = sampled_gaussian(sigma, static_cast<int>(std::ceil(3 * sigma)));
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return {queue, weights, like};
}

template <int Reach>
bool SeparableFilter::run_in_strips(const Image& in, const Image& out) const {
  using Kernel = kernels::FilterStrips<float, Reach>;
  if (weights_.size() != Kernel::count || std::min(in.width(), in.height()) < Kernel::strip + Reach)
    return false;
  Kernel kernel{out, in, {}};
  std::ranges::copy(weights_, kernel.taps.begin());
  queue_->launch(kernel, {in.width(), kernels::divide_up(in.height(), Kernel::strip)}, in.frames());
  return true;
}

void SeparableFilter::run(const Image& in, const Image& out) const {
  // A CPU's cache holds the rows between two passes, but a GPU spends its time on them.
  const bool fuses = queue_->memory() == Memory::device && in.type() == PixelType::float32;
  if (fuses && (run_in_strips<3>(in, out) || run_in_strips<5>(in, out))) return;
  for (int frame = 0; frame < in.frames(); ++frame) {
    correlate(*queue_, in.frame(frame), between_, true, taps_, 1, Border::symmetric);
    correlate(*queue_, between_, out.frame(frame), false, taps_, 1, Border::symmetric);
  }
}

}  // namespace phaseline
