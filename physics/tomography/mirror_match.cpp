#include "physics/tomography/mirror_match.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace phaseline {
namespace {

Eigen::Map<const Eigen::VectorXf> columns_of(const Stretch& line, int first, int count) {
  return {line.values.data() + (first - line.first), count};
}

/// Where the kernel lies within the line.
Stretch slope_of(const Stretch& line, double blur) {
  const auto reach = static_cast<int>(std::ceil(3 * blur));
  const int count = std::max(line.end() - line.first - 2 * reach, 0);
  Stretch slope{line.first + reach, std::vector<float>(count)};
  for (int k = 1; k <= reach && count > 0; ++k) {
    const auto weight = static_cast<float>(k * std::exp(-0.5 * k * k / (blur * blur)));
    Eigen::Map<Eigen::VectorXf>(slope.values.data(), count) +=
        weight * (columns_of(line, slope.first + k, count) - columns_of(line, slope.first - k, count));
  }
  return slope;
}

Stretch reversed(const Stretch& line) { return {1 - line.end(), {line.values.rbegin(), line.values.rend()}}; }

}  // namespace

MirroredSlopes::MirroredSlopes(std::span<const std::array<Stretch, 2>> pairs, double blur) : blur_(blur) {
  for (const auto& [one, other] : pairs) {
    for (const Stretch& slope :
         slopes_.emplace_back(std::array{slope_of(one, blur), slope_of(reversed(other), blur)}))
      energy_ += columns_of(slope, slope.first, slope.end() - slope.first).squaredNorm();
  }
}

double MirroredSlopes::Agreement::score() const {
  constexpr double best = 0.9999;
  return samples > 3 ? std::atanh(std::clamp(correlation, -best, best)) - 3 / std::sqrt(samples - 3) : -1;
}

MirroredSlopes::Agreement MirroredSlopes::agreement_at(int sum, int shift) const {
  double mismatch = 0;
  double energy = 0;
  double overlap = 0;
  for (const auto& [one, other] : slopes_) {
    const int first = std::max(one.first, other.first + sum + 1);
    const int count = std::min(one.end(), other.end() + sum - 1) - first;
    if (count < 2 * blur_) continue;
    const auto a = columns_of(one, first, count);
    const auto b = columns_of(other, first - sum, count);
    mismatch += (a - columns_of(other, first - sum - shift, count)).squaredNorm();
    energy += a.squaredNorm() + b.squaredNorm();
    overlap += count;
  }
  // Two stretches of empty beam agree, but on nothing.
  const double correlation = energy > 1e-6 * energy_ ? 1 - mismatch / energy : 0;
  return {correlation, overlap / (2.5 * blur_)};
}

std::optional<Match> MirroredSlopes::search(int width, ThreadPool& pool) const {
  const auto stride = static_cast<int>(blur_);
  std::vector<double> scores(2 * width / stride);
  pool.for_each(static_cast<int>(scores.size()),
                [&](int i, int /*thread*/) { scores[i] = agreement_at(i * stride).score(); });
  const auto best = std::ranges::max_element(scores);
  if (best == scores.end() || *best <= 0) return std::nullopt;
  // A rival is what rises again beyond the foot of the peak.
  auto left = best;
  auto right = best + 1;
  while (left != scores.begin() && left[-1] <= *left) --left;
  while (right != scores.end() && *right <= right[-1]) ++right;
  const auto is_rival = [&](double score) { return 1.5 * score > *best; };
  if (std::any_of(scores.begin(), left, is_rival) || std::any_of(right, scores.end(), is_rival))
    return std::nullopt;
  return refine(static_cast<double>(best - scores.begin()) * stride / 2);
}

std::optional<Match> MirroredSlopes::refine(double centre) const {
  auto sum = static_cast<int>(std::lround(2 * centre));
  const auto agreements = [this](int at) {
    return std::array{agreement_at(at, -1), agreement_at(at), agreement_at(at, 1)};
  };
  std::array around = agreements(sum);
  while (around[0].correlation > around[1].correlation) around = agreements(--sum);
  while (around[2].correlation > around[1].correlation) around = agreements(++sum);
  const double slope = (around[2].correlation - around[0].correlation) / 2;
  const double curvature = 2 * around[1].correlation - around[0].correlation - around[2].correlation;
  if (!(curvature > std::abs(slope)) || around[1].score() <= 0) return std::nullopt;
  // The variance of a least-squares shift is that of the residual, over the sum of the squared derivatives.
  const double peak = around[1].correlation + slope * slope / curvature / 2;
  const double variance = 2 * std::max(1 - peak, 0.0) / (peak * curvature * around[1].samples);
  constexpr double least_uncertainty = 0.01;
  return Match{(sum + slope / curvature) / 2, std::hypot(std::sqrt(variance) / 2, least_uncertainty),
               std::max(1 - peak, 0.0), blur_};
}

}  // namespace phaseline
