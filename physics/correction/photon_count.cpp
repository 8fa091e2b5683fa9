#include "physics/correction/photon_count.hpp"

#include <cmath>

#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// The variance of a pixel, from two frames of the same thing. Sums over blocks take in what a scintillator
/// has spread, and differences between neighbouring blocks leave out a drift of the beam. NaN for too few
/// blocks.
double variance_between(const Image& one, const Image& other) {
  constexpr std::size_t fewest_blocks = 100;
  const Extent extent = one.extent();
  const std::vector<double> a = to_doubles(one);
  const std::vector<double> b = to_doubles(other);
  const int side = std::clamp(static_cast<int>(std::sqrt(static_cast<double>(extent.area())) / 32), 1,
                              std::min(extent.height, 12));
  const auto block_at = [&](int left, int top) {
    double sum = 0;
    for (int y = top; y < top + side; ++y) {
      for (int x = left; x < left + side; ++x) sum += a[extent.index(x, y)] - b[extent.index(x, y)];
    }
    return sum;
  };
  std::vector<double> steps;
  for (int top = 0; top + side <= extent.height; top += side) {
    for (int left = 0; left + 2 * side <= extent.width; left += side) {
      const double step = std::abs(block_at(left, top) - block_at(left + side, top));
      if (std::isfinite(step)) steps.push_back(step);
    }
  }
  if (steps.size() < fewest_blocks) steps.clear();
  return std::pow(median(steps) / median_over_sigma / (2 * side), 2);
}

double median_of(const FrameSource& frames) {
  std::vector<double> sample = sample_of(frames.read(0), 100'000);
  return median(sample);
}

}  // namespace

std::optional<PhotonCount> count_photons(const Scan& scan) {
  if (scan.flats.empty()) return std::nullopt;
  const FrameSource& flats = *scan.flats[0].frames;
  const double counts = median_of(flats) - (scan.darks ? median_of(*scan.darks) : 0);
  // Less than this is a flat that has been normalised.
  constexpr double fewest_counts = 2;
  if (!(counts > fewest_counts)) return std::nullopt;
  const double photons =
      flats.frames() > 1 ? counts * counts / variance_between(flats.read(0), flats.read(1)) : counts;
  const bool differs = std::isfinite(photons) && std::abs(std::log(photons / counts)) > std::log(1.3);
  return PhotonCount{counts, differs ? photons : counts};
}

}  // namespace phaseline
