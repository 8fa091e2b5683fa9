// What each pixel of the detector does over a scan. A plane is the sinogram of a row, in attenuations.
#pragma once

#include "core/kernels/family.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline::kernels {

struct Sinograms {
  Planes<float> planes;
  int angles;
};

/// Gives a statistic of each pixel. A GPU's thread takes one; the CPU takes a run of them as vector code.
template <class Statistic>
struct MeasurePixels {
  static constexpr int rows_per_thread = 1;
  static constexpr int blocks_per_processor = 8;

  Sinograms sinograms;
  Pixels<float> out;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    out(x, y) = Statistic::template of<1>(sinograms, x, y)[0];
  }
  void row(int y, int /*frame*/) const {
    constexpr int run = 2 * Planes<float>::gap;
    for (int left = 0; left < out.extent.width; left += run) {
      const std::array<float, run> values = Statistic::template of<run>(sinograms, left, y);
      for (int i = 0; i < run && left + i < out.extent.width; ++i) out(left + i, y) = values[i];
    }
  }
};

/// The size of a pixel's second difference from frame to frame. Roots keep a few large ones from ruling it,
/// and photon noise has the same roughness at any transmission.
struct Roughness {
  template <int Run>
  PHASELINE_HD static std::array<float, Run> of(const Sinograms& sinograms, int left, int row) {
    std::array<float, Run> roots{};
    std::array<float, Run> levels{};
    for (int angle = 1; angle + 1 < sinograms.angles; ++angle) {
      const float* before = &sinograms.planes(left, angle - 1, row);
      const float* own = &sinograms.planes(left, angle, row);
      const float* after = &sinograms.planes(left, angle + 1, row);
      for (int i = 0; i < Run; ++i) {
        roots[i] += std::sqrt(std::abs(before[i] - 2 * own[i] + after[i]));
        levels[i] += own[i];
      }
    }
    const auto count = static_cast<float>(sinograms.angles - 2);
    for (int i = 0; i < Run; ++i)
      roots[i] = roots[i] * roots[i] / (count * count) * std::exp(-0.5F * levels[i] / count);
    return roots;
  }
};

struct MeanLevel {
  template <int Run>
  PHASELINE_HD static std::array<float, Run> of(const Sinograms& sinograms, int left, int row) {
    std::array<float, Run> sums{};
    for (int angle = 0; angle < sinograms.angles; ++angle) {
      const float* line = &sinograms.planes(left, angle, row);
      for (int i = 0; i < Run; ++i) sums[i] += line[i];
    }
    for (float& sum : sums) sum /= static_cast<float>(sinograms.angles);
    return sums;
  }
};

/// The step to the next column that most frames agree on, by reweighted means with Geman and McClure's
/// weights. An edge of the sample passes a column in a few frames; a stripe is there in all.
struct LastingStep {
  template <int Run>
  PHASELINE_HD static std::array<float, Run> of(const Sinograms& sinograms, int left, int row) {
    constexpr int rounds = 5;
    constexpr float deviations = 2.5F;
    std::array<float, Run> step{};
    std::array<float, Run> sharpness{};
    for (int round = 0; round < rounds; ++round) {
      std::array<float, Run> weights{};
      std::array<float, Run> shifts{};
      std::array<float, Run> spreads{};
      for (int angle = 0; angle < sinograms.angles; ++angle) {
        const float* line = &sinograms.planes(left, angle, row);
        for (int i = 0; i < Run; ++i) {
          const float residual = line[i + 1] - line[i] - step[i];
          const float root = reciprocal(1 + residual * sharpness[i] * residual * sharpness[i]);
          weights[i] += root * root;
          shifts[i] += root * root * residual;
          spreads[i] += root * root * std::abs(residual);
        }
      }
      for (int i = 0; i < Run; ++i) {
        step[i] += shifts[i] / weights[i];
        // The first round gives the mean, and the second the spread about it.
        if (round > 0) sharpness[i] = 1 / (deviations * spreads[i] / weights[i] + 1e-7F);
      }
    }
    return step;
  }
};

/// Fills the columns whose gain is no number from the nearest good ones.
struct BridgeColumns {
  Sinograms sinograms;
  Pixels<const float> gains;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    if (!std::isnan(gains(x, y))) return;
    int left = x;
    int right = x;
    while (left >= 0 && std::isnan(gains(left, y))) --left;
    while (right < gains.extent.width && std::isnan(gains(right, y))) ++right;
    if (left < 0) left = right;
    if (right == gains.extent.width) right = left;
    if (right == gains.extent.width) return;
    const float share = left == right ? 0 : static_cast<float>(x - left) / static_cast<float>(right - left);
    const Planes<float> planes = sinograms.planes;
    for (int angle = 0; angle < sinograms.angles; ++angle)
      planes(x, angle, y) = (1 - share) * planes(left, angle, y) + share * planes(right, angle, y);
  }
};

using StripeKernels =
    Family<MeasurePixels<Roughness>, MeasurePixels<MeanLevel>, MeasurePixels<LastingStep>, BridgeColumns>;
StripeKernels family_of(StripeKernels);

}  // namespace phaseline::kernels
