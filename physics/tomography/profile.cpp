#include "physics/tomography/profile.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <utility>

namespace phaseline::profiles {
namespace {

/// Level `octave` of the à trous transform, with Deslauriers and Dubuc's filter, which keeps cubics. The
/// profile goes on beyond its ends with their slope.
Profile smoothed(const Profile& profile, int octave) {
  const int last = length_of(profile) - 1;
  const int gap = 1 << octave;
  Profile padded(profile.size() + 6 * static_cast<std::size_t>(gap));
  std::ranges::copy(profile, padded.begin() + 3 * gap);
  for (int i = 1; i <= 3 * gap; ++i) {
    padded[3 * gap - i] = 2 * profile[0] - profile[std::min(i, last)];
    padded[3 * gap + last + i] = 2 * profile[last] - profile[std::max(last - i, 0)];
  }
  Profile result(profile.size());
  for (int x = 0; x <= last; ++x) {
    const auto both = [&](int k) { return padded[x + (3 - k) * gap] + padded[x + (3 + k) * gap]; };
    result[x] = (8 * both(0) + 9 * both(1) - both(3)) / 32;
  }
  return result;
}

}  // namespace

Profile difference(Profile a, const Profile& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

float median_of(Profile values) {
  const auto middle = values.begin() + length_of(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

float excess(const Profile& values, int x, int reach, float threshold) {
  const int count = std::min(2 * reach + 1, length_of(values));
  // Near an end the window moves inwards.
  const float* window = values.data() + std::clamp(x - reach, 0, length_of(values) - count);
  int balance = 0;  // Counting settles most columns without a sort.
  for (int i = 0; i < count; ++i)
    balance += (window[i] < values[x] - threshold ? 1 : 0) + (window[i] > values[x] + threshold ? 1 : 0);
  if (2 * balance < count) return 0;
  const float height = values[x] - median_of({window, window + count});
  return std::abs(height) > threshold ? height : 0;
}

Profile local_product(const Profile& a, const Profile& b, int reach) {
  std::vector<double> sums(a.size() + 1);
  for (std::size_t x = 0; x < a.size(); ++x) sums[x + 1] = sums[x] + double{a[x]} * b[x];
  Profile means(a.size());
  for (int x = 0; x < length_of(a); ++x) {
    const int first = std::max(x - reach, 0);
    const int end = std::min(x + reach + 1, length_of(a));
    means[x] = static_cast<float>((sums[end] - sums[first]) / (end - first));
  }
  return means;
}

Profile take_octave(Profile& rest, int octave) {
  Profile band = std::exchange(rest, smoothed(rest, octave));
  return difference(std::move(band), rest);
}

Residuals over_parabola(const std::function<float(int)>& value_at, int first, int end,
                        const std::vector<int>& fitted) {
  const auto powers = [middle = (first + end - 1) / 2.0](int x) {
    return Eigen::Vector3d(1, x - middle, (x - middle) * (x - middle));
  };
  Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
  Eigen::Vector3d moments = Eigen::Vector3d::Zero();
  for (const int x : fitted) {
    normal += powers(x) * powers(x).transpose();
    moments += powers(x) * value_at(x);
  }
  const Eigen::Vector3d parabola = normal.inverse() * moments;
  const auto residual = [&](int x) { return static_cast<float>(value_at(x) - parabola.dot(powers(x))); };
  Profile heights(end - first);
  for (int x = first; x < end; ++x) heights[x - first] = residual(x);
  float squares = 0;
  for (const int x : fitted) squares += residual(x) * residual(x);
  return {heights, std::sqrt(squares / static_cast<float>(fitted.size() - 3))};
}

}  // namespace phaseline::profiles
