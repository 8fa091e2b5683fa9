// Every pixel's gain is a little off, which makes white noise along the row, of a level σ that the row shows.
// All thresholds are multiples of it. Strong stripes are found by their steps, and replaced from the columns
// beside them. The weak ones are then taken out of each octave, wherever it holds no more than they explain.
#include "physics/tomography/stripe_profile.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <numeric>

namespace phaseline {
namespace {

/// In σ: what white noise reaches about once in two thousand columns.
constexpr float significant = 3.5F;
constexpr int widest_stripe = 25;

int length_of(const Profile& profile) { return static_cast<int>(profile.size()); }

float median_of(Profile values) {
  const auto middle = values.begin() + length_of(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The median of the values within `reach` of one. Near an end the window moves inwards.
float median_around(const Profile& values, int x, int reach) {
  std::array<float, 2 * widest_stripe + 1> window{};
  const int count = std::min(2 * reach + 1, length_of(values));
  std::copy_n(values.begin() + std::clamp(x - reach, 0, length_of(values) - count), count, window.begin());
  std::nth_element(window.begin(), window.begin() + count / 2, window.begin() + count);
  return window[count / 2];
}

/// A value's excess over that median if it is beyond `threshold`, and otherwise zero.
float excess(const Profile& values, int x, int reach, float threshold) {
  const int count = std::min(2 * reach + 1, length_of(values));
  const float* window = values.data() + std::clamp(x - reach, 0, length_of(values) - count);
  int balance = 0;  // Counting settles most columns without a sort.
  for (int i = 0; i < count; ++i)
    balance += (window[i] < values[x] - threshold ? 1 : 0) + (window[i] > values[x] + threshold ? 1 : 0);
  if (2 * balance < count) return 0;
  const float difference = values[x] - median_around(values, x, reach);
  return std::abs(difference) > threshold ? difference : 0;
}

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

/// The mean of a · b within `reach` of each column.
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

Profile difference(Profile a, const Profile& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

class Row {
 public:
  Row(std::span<const float> steps, std::optional<double> axis)
      : steps_(steps.begin(), steps.end()), profile_(steps.size() + 1), axis_(axis) {
    std::partial_sum(steps.begin(), steps.end(), profile_.begin() + 1);
    // A second difference of white noise has 6 times its variance, and the median of its size is 0.6745 σ.
    Profile bends(steps.size() - 1);
    for (std::size_t x = 0; x < bends.size(); ++x) bends[x] = std::abs(steps[x + 1] - steps[x]);
    sigma_ = median_of(bends) / 0.6745F / std::sqrt(6.F) + 1e-7F;
    find_symmetry();
  }

  [[nodiscard]] Profile stripes() const {
    const Profile strong = strong_stripes();
    Profile all = weak_stripes(difference(profile_, strong));
    std::ranges::transform(all, strong, all.begin(), std::plus());
    return all;
  }

 private:
  [[nodiscard]] int width() const { return length_of(profile_); }
  [[nodiscard]] bool has_mirror(int x) const {
    return axis_ && 2 * *axis_ - x >= 0 && 2 * *axis_ - x < width() - 1;
  }

  /// A cylinder on the axis is in every frame too, but the same on both sides.
  void find_symmetry() {
    const Profile fine = smoothed(profile_, 0);
    const Profile rough = difference(profile_, smoothed(fine, 1));
    detail_ = mirrored_ = Profile(width());
    for (int x = 1; x + 1 < width(); ++x) detail_[x] = (rough[x - 1] + 2 * rough[x] + rough[x + 1]) / 4;
    for (int x = 0; x < width(); ++x) {
      if (!has_mirror(x)) continue;
      const double column = 2 * *axis_ - x;
      const auto left = static_cast<int>(column);
      mirrored_[x] = std::lerp(detail_[left], detail_[left + 1], static_cast<float>(column - left));
    }
    constexpr int reach = 4;
    const Profile shared = local_product(detail_, mirrored_, reach);
    const Profile own = local_product(detail_, detail_, reach);
    const Profile other = local_product(mirrored_, mirrored_, reach);
    is_symmetric_.resize(width());
    for (int x = 0; x < width(); ++x)
      is_symmetric_[x] = 2 * shared[x] > 0.7F * (own[x] + other[x]) && shared[x] > 0.36F * sigma_ * sigma_;
  }

  /// A stripe of one column steps up and straight down again.
  [[nodiscard]] Profile spikes() const {
    Profile heights(width());
    float up = 0;
    for (int x = 0; x + 1 < width(); ++x) {
      const float down = -excess(steps_, x, 2, significant * sigma_);
      const bool is_mirrored = is_symmetric_[x] && mirrored_[x] * detail_[x] > 0.5F * detail_[x] * detail_[x];
      if (up * down > 0 && !is_mirrored) heights[x] = std::abs(up) < std::abs(down) ? up : down;
      up = -down;
    }
    return heights;
  }

  /// The sudden steps alone make a staircase. Its median follows a lone step, which is an edge of the sample,
  /// but not one that is taken back soon after.
  [[nodiscard]] Profile plateaus() const {
    constexpr int trend_reach = 7;
    // A blemish of the scintillator has soft flanks. Over three columns they add up, and the noise does not.
    Profile long_steps(steps_.size());
    for (int x = 1; x + 1 < length_of(steps_); ++x) long_steps[x] = steps_[x - 1] + steps_[x] + steps_[x + 1];
    const float threshold = significant * std::numbers::sqrt2_v<float> * sigma_;
    Profile stairs(width());
    for (int x = 0; x + 1 < width(); ++x) {
      float step = excess(steps_, x, trend_reach, threshold);
      if (step == 0 && has_mirror(x) && excess(long_steps, x, trend_reach + 3, threshold) != 0)
        step = excess(steps_, x, trend_reach + 3, sigma_);
      stairs[x + 1] = stairs[x] + (is_symmetric_[x] || is_symmetric_[x + 1] ? 0 : step);
    }
    Profile heights(width());
    for (int x = 0; x < width(); ++x) {
      if (!is_symmetric_[x]) heights[x] = excess(stairs, x, widest_stripe, significant * sigma_);
    }
    return heights;
  }

  [[nodiscard]] Profile strong_stripes() const {
    Profile heights = spikes();
    const Profile wide = plateaus();
    std::vector<bool> is_suspect(width());
    for (int x = 0; x < width(); ++x) is_suspect[x] = heights[x] != 0 || wide[x] != 0;
    for (int first = 0; first < width(); ++first) {
      if (!is_suspect[first]) continue;
      int end = first;
      while (end < width() && is_suspect[end]) ++end;
      const Profile run = excess_over_neighbours(first, end, is_suspect);
      if (!run.empty() && (has_mirror(first) || has_mirror(end) || has_steep_sides(run)))
        std::ranges::copy(run, heights.begin() + first);
      first = end;
    }
    return heights;
  }

  /// Where no mirror image can tell, only its shape sets a stripe apart from the wall of a tube.
  static bool has_steep_sides(const Profile& run) {
    const float peak = std::ranges::max(run, {}, [](float value) { return std::abs(value); });
    return std::min(run.front() / peak, run.back() / peak) > 0.6F;
  }

  /// Over a parabola through the sound columns on both sides. Empty if they do not lie on one.
  [[nodiscard]] Profile excess_over_neighbours(int first, int end,
                                               const std::vector<bool>& is_suspect) const {
    const int wanted = 5 + (end - first) / 4;
    std::vector<int> columns;
    for (const auto& [start, direction] : {std::pair(first - 1, -1), std::pair(end, 1)}) {
      const std::size_t enough = columns.size() + wanted;
      for (int x = start; x >= 0 && x < width() && columns.size() < enough; x += direction) {
        if (!is_suspect[x]) columns.push_back(x);
      }
    }
    if (std::ssize(columns) <= wanted) return {};
    const auto powers = [middle = (first + end - 1) / 2.0](int x) {
      return Eigen::Vector3d(1, x - middle, (x - middle) * (x - middle));
    };
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    Eigen::Vector3d moments = Eigen::Vector3d::Zero();
    for (const int x : columns) {
      normal += powers(x) * powers(x).transpose();
      moments += powers(x) * profile_[x];
    }
    const Eigen::Vector3d parabola = normal.inverse() * moments;
    const auto residual = [&](int x) { return static_cast<float>(profile_[x] - parabola.dot(powers(x))); };
    float misfit = 0;
    for (const int x : columns) misfit += residual(x) * residual(x);
    if (misfit > 5 * sigma_ * sigma_ * static_cast<float>(columns.size() - 3)) return {};
    Profile run(end - first);
    for (int x = first; x < end; ++x) run[x - first] = residual(x);
    return run;
  }

  [[nodiscard]] Profile weak_stripes(Profile rest) const {
    constexpr int octaves = 4;
    // The share of white noise's variance that falls into each octave.
    static const std::array<float, octaves> shares = [] {
      std::array<float, octaves> each{};
      Profile impulse(1U << (octaves + 4U));
      impulse[impulse.size() / 2] = 1;
      for (int octave = 0; octave < octaves; ++octave) {
        const Profile band = difference(impulse, smoothed(impulse, octave));
        each[octave] = std::inner_product(band.begin(), band.end(), band.begin(), 0.F);
        impulse = difference(impulse, band);
      }
      return each;
    }();
    Profile stripes(width());
    for (int octave = 0; octave < octaves; ++octave) {
      Profile smooth = smoothed(rest, octave);
      const Profile band = difference(std::move(rest), smooth);
      const Profile power = local_product(band, band, 4 << octave);
      const float explained = 3 * shares[octave] * sigma_ * sigma_;
      for (int x = 0; x < width(); ++x) {
        const float share = explained / std::max(power[x], explained);
        stripes[x] += band[x] * share * share;
      }
      rest = std::move(smooth);
    }
    return stripes;
  }

  Profile steps_;
  Profile profile_;
  std::optional<double> axis_;
  float sigma_;
  /// The profile's fine structure, and its mirror image about the axis.
  Profile detail_;
  Profile mirrored_;
  std::vector<bool> is_symmetric_;
};

}  // namespace

Profile stripes_in(std::span<const float> steps, std::optional<double> axis) {
  constexpr std::size_t least_steps = 8;
  return steps.size() < least_steps ? Profile(steps.size() + 1) : Row(steps, axis).stripes();
}

}  // namespace phaseline
