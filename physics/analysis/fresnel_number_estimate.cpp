#include "physics/analysis/fresnel_number_estimate.hpp"

#include <numeric>

#include "core/operations.hpp"

namespace phaseline {
namespace {

using kernels::pi;

/// Tukey's window, level over the middle half.
double taper(int i, int size) {
  const double from_border = std::min(i + 0.5, size - i - 0.5) / size;
  return from_border < 0.25 ? std::pow(std::sin(2 * pi * from_border), 2) : 1;
}

void average_rings(Backend& backend, const Image& hologram, double aspect, FresnelNumberEstimate& estimate) {
  const Extent extent = hologram.extent();
  std::vector<double> values = to_doubles(download(backend, hologram));
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      double& value = values[extent.index(x, y)];
      value = (value - mean) * taper(x, extent.width) * taper(y, extent.height);
    }
  }
  const std::vector<double> power =
      to_doubles(download(backend, intensity(backend, fft(backend, Image::from(values, extent)))));
  // Two rings to a step in frequency: the far zeros are hardly more than one apart.
  const int rings = std::min(extent.width, extent.height);
  struct RingSums {
    double count = 0;
    double f2 = 0;
    double power = 0;
  };
  std::vector<RingSums> sums(rings);
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x <= extent.width / 2; ++x) {
      const double f2 =
          aspect * std::pow(static_cast<double>(x) / extent.width, 2) +
          std::pow(static_cast<double>(kernels::folded(y, extent.height)) / extent.height, 2) / aspect;
      const auto ring = std::lround(2 * rings * std::sqrt(f2));
      if (ring >= rings) continue;
      ++sums[ring].count;
      sums[ring].f2 += f2;
      sums[ring].power += power[extent.index(x, y)];
    }
  }
  for (const auto& [count, f2, total] : sums) {
    if (count == 0 || f2 == 0) continue;
    estimate.squared_frequency.push_back(f2 / count);
    estimate.log_power.push_back(std::log10(total / count + 1e-30));
  }
}

/// The integral of the spectrum, joined by straight lines in f², up to each of its points.
std::vector<double> running_integral(const std::vector<double>& f2, const std::vector<double>& power) {
  std::vector<double> integral(f2.size());
  for (std::size_t i = 1; i < f2.size(); ++i)
    integral[i] = integral[i - 1] + (f2[i] - f2[i - 1]) * (power[i] + power[i - 1]) / 2;
  return integral;
}

struct Match {
  double score = 0;
  double period = 0;
  double rings = 0;
};

/// Of the spectrum less its mean over one period. Over as many rings as give the best score, since the far
/// ones drown in noise.
Match match(const FresnelNumberEstimate& estimate, const std::vector<double>& integral, double period,
            int side) {
  constexpr double first_ring = 0.6;
  const std::vector<double>& f2 = estimate.squared_frequency;
  const std::vector<double>& power = estimate.log_power;
  const auto integral_to = [&](double end) {
    const auto i = std::upper_bound(f2.begin() + 1, f2.end() - 1, end) - f2.begin() - 1;
    const double beyond = end - f2[i];
    return integral[i] + beyond * (power[i] + beyond * (power[i + 1] - power[i]) / (f2[i + 1] - f2[i]) / 2);
  };
  // Further out the rings are closer together than a frame of this size can resolve.
  const double last = std::min(std::pow(period * side / 3.4, 2), f2.back() - period / 2);
  double product = 0;
  double ripples = 1e-30;
  double waves = 1e-30;
  Match best;
  for (std::size_t i = 1; i + 1 < f2.size() && f2[i] < last; ++i) {
    const double rings = f2[i] / period - first_ring;
    if (rings < 0) continue;
    const double width = f2[i + 1] - f2[i - 1];
    const double ripple =
        power[i] - (integral_to(f2[i] + period / 2) - integral_to(f2[i] - period / 2)) / period;
    const double wave = -std::cos(2 * pi * f2[i] / period);
    product += width * ripple * wave;
    ripples += width * ripple * ripple;
    waves += width * wave * wave;
    const double correlation = product / std::sqrt(ripples * waves);
    const double score = correlation * std::sqrt(rings);
    if (correlation > 0.5 && score > best.score) best = {score, period, rings};
  }
  return best;
}

}  // namespace

FresnelNumberEstimate estimate_fresnel_number(Backend& backend, const Image& hologram, double aspect) {
  const int side = std::min(hologram.width(), hologram.height());
  if (side < 64) return {.doubt = "the frame is too small to show rings"};
  FresnelNumberEstimate estimate;
  average_rings(backend, hologram, aspect, estimate);
  const std::vector<double> integral = running_integral(estimate.squared_frequency, estimate.log_power);
  Match best;
  for (double period = std::pow(6.0 / side, 2); period < 0.08; period *= 1.001) {
    const Match found = match(estimate, integral, period, side);
    estimate.candidates.push_back(period);
    estimate.scores.push_back(found.score);
    if (found.score > best.score) best = found;
  }
  // Noise, and the rings that a sphere's own spectrum has, reach about 1.8.
  if (best.score < 2) {
    estimate.doubt =
        "the power spectrum shows too few rings; that takes a hologram (a Fresnel number below about 0.03) "
        "of a weak object with fine detail, well above the noise";
  } else {
    estimate.fresnel_number = best.period;
    estimate.rings = best.rings;
  }
  return estimate;
}

}  // namespace phaseline
