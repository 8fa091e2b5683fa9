// Every pixel's gain is a little off, which makes white noise along the row, of a level σ that the row shows.
// All thresholds are multiples of it. Strong stripes are found by their steps, and replaced from the columns
// beside them. The weak ones are then taken out of each octave, wherever it holds no more than they explain.
#include "physics/tomography/stripe_profile.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <numeric>
#include <utility>

namespace phaseline {
namespace {

/// In σ: what white noise reaches about once in two thousand columns.
constexpr float significant = 3.5F;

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

Profile local_power(const Profile& a, int reach) { return local_product(a, a, reach); }

Profile difference(Profile a, const Profile& b) {
  std::ranges::transform(a, b, a.begin(), std::minus());
  return a;
}

/// Strips the finest octave that a profile still has from it, and returns that.
Profile take_octave(Profile& rest, int octave) {
  Profile band = std::exchange(rest, smoothed(rest, octave));
  return difference(std::move(band), rest);
}

constexpr int octaves = 5;

/// The share of white noise's variance that falls into each octave.
const std::array<float, octaves>& white_shares() {
  static const std::array<float, octaves> shares = [] {
    std::array<float, octaves> each{};
    Profile impulse(1U << (octaves + 4U));
    impulse[impulse.size() / 2] = 1;
    for (int octave = 0; octave < octaves; ++octave) {
      const Profile band = take_octave(impulse, octave);
      each[octave] = std::inner_product(band.begin(), band.end(), band.begin(), 0.F);
    }
    return each;
  }();
  return shares;
}

struct Residuals {
  Profile heights;
  /// RMS, of the columns that were fitted.
  float misfit;
};

/// Of the columns from `first` to `end`, over a parabola through the `fitted` ones.
Residuals over_parabola(const auto& value_at, int first, int end, const std::vector<int>& fitted) {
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

class Row {
 public:
  explicit Row(const RowHistory& history) : history_(&history), whole_(history.steps.size() + 1) {
    std::partial_sum(history.steps.begin(), history.steps.end(), whole_.begin() + 1);
    profile_ = whole_;
    // A second difference of white noise has 6 times its variance, and the median of its size is 0.6745 σ.
    Profile bends(history.steps.size() - 1);
    for (std::size_t x = 0; x < bends.size(); ++x)
      bends[x] = std::abs(history.steps[x + 1] - history.steps[x]);
    sigma_ = median_of(bends) / 0.6745F / std::sqrt(6.F) + 1e-7F;
  }

  [[nodiscard]] Profile stripes() && {
    remove_spikes();
    remove_plateaus();
    remove_by_octaves();
    return difference(whole_, profile_);
  }

 private:
  [[nodiscard]] int width() const { return length_of(profile_); }

  [[nodiscard]] bool has_mirror(int x) const {
    return history_->axis && 2 * *history_->axis - x >= 0 && 2 * *history_->axis - x < width() - 1;
  }

  /// A cylinder on the axis is in every frame too, but the same on both sides.
  [[nodiscard]] float mirrored(const Profile& values, int x) const {
    const double column = std::clamp(2 * *history_->axis - x, 0.0, width() - 1.001);
    const auto left = static_cast<int>(column);
    return std::lerp(values[left], values[left + 1], static_cast<float>(column - left));
  }

  [[nodiscard]] Profile steps() const { return difference({profile_.begin() + 1, profile_.end()}, profile_); }

  /// How much a column's height over its neighbours differs between the thirds of the scan.
  [[nodiscard]] float change_of_bend(int x) const {
    std::array<float, 3> bends{};
    std::ranges::transform(history_->thirds, bends.begin(),
                           [x](auto third) { return third[x] - (third[x - 1] + third[x + 1]) / 2; });
    return std::ranges::max(bends) - std::ranges::min(bends);
  }

  /// A stripe of one column steps up and straight down again, by far more than the steps around it differ.
  void remove_spikes() {
    const Profile rises = steps();
    const auto bend = [&](int x) { return x > 0 && x < width() - 1 ? (rises[x - 1] - rises[x]) / 2 : 0; };
    float up = 0;
    for (int x = 0; x + 1 < width(); ++x) {
      const float before = std::exchange(up, excess(rises, x, 2, significant * sigma_));
      if (before * up >= 0) continue;
      const float height = bend(x);
      const float least = std::min(std::abs(before), std::abs(up));
      // The wall of a tube has a peak as well, but with a shoulder.
      const bool is_lopsided = std::abs(before + up) > significant * sigma_ + least / 4;
      const auto opposite = has_mirror(x) ? static_cast<int>(2 * *history_->axis - x) : -2;
      const bool is_mirrored =
          (bend(opposite) + bend(opposite + 1)) / height > 0.25F && opposite != x && opposite + 1 != x;
      const float unrest = std::min(std::abs(bend(x - 2)), std::abs(bend(x + 2)));
      if (least < 2 * unrest || change_of_bend(x) > least || (is_lopsided && (is_mirrored || !has_mirror(x))))
        continue;
      profile_[x] -= is_lopsided ? std::copysign(least, height) : height;
    }
  }

  /// The sudden steps alone make a staircase. Its median follows a lone step, which is an edge of the sample,
  /// but not one that is taken back soon after.
  void remove_plateaus() {
    constexpr int trend_reach = 7;
    const Profile rises = steps();
    Profile stairs(width());
    for (int x = 0; x + 1 < width(); ++x)
      stairs[x + 1] =
          stairs[x] + excess(rises, x, trend_reach, significant * std::numbers::sqrt2_v<float> * sigma_);
    std::vector<bool> is_suspect(width());
    for (int x = 0; x < width(); ++x)
      is_suspect[x] = excess(stairs, x, widest_stripe, significant * sigma_) != 0;

    Profile heights(width());
    for (int first = 0; first < width(); ++first) {
      if (!is_suspect[first]) continue;
      int end = first;
      while (end < width() && is_suspect[end]) ++end;
      std::ranges::copy(plateau(first, end, is_suspect), heights.begin() + first);
      first = end;
    }
    profile_ = difference(std::move(profile_), heights);
  }

  /// True if each third of the scan has most of the steps of these heights. A pore near the axis lingers in
  /// the same columns too, but not throughout.
  [[nodiscard]] bool is_lasting(const Profile& heights, int first) const {
    const auto agreement = [&](std::span<const float> values) {
      float sum = 0;
      for (int x = first; x < first + length_of(heights); ++x) {
        const float bend = 2 * values[x] - values[std::max(x - 1, 0)] - values[std::min(x + 1, width() - 1)];
        sum += heights[x - first] * bend;
      }
      return sum;
    };
    const float least = agreement(whole_) - std::abs(agreement(profile_)) / 3;
    return std::ranges::all_of(history_->thirds, [&](auto third) { return agreement(third) > least; });
  }

  /// The height of those columns over a parabola through the sound ones on both sides. Empty if they are no
  /// stripe.
  [[nodiscard]] Profile plateau(int first, int end, const std::vector<bool>& is_suspect) const {
    const int wanted = 5 + (end - first) / 4;
    std::vector<int> sound;
    for (const auto& [start, direction] : {std::pair(first - 1, -1), std::pair(end, 1)}) {
      const std::size_t enough = sound.size() + wanted;
      for (int x = start; x >= 0 && x < width() && sound.size() < enough; x += direction) {
        if (!is_suspect[x]) sound.push_back(x);
      }
    }
    if (std::ssize(sound) <= wanted) return {};
    const auto [own, misfit] = over_parabola([this](int x) { return profile_[x]; }, first, end, sound);
    if (misfit > 2.5F * sigma_ || !is_lasting(own, first)) return {};
    const float peak = std::ranges::max(own, {}, [](float value) { return std::abs(value); });
    // Where no mirror image can tell, only its steep sides set a stripe apart from the wall of a tube.
    if (!has_mirror(first) || !has_mirror(end - 1))
      return std::min(own.front() / peak, own.back() / peak) > 0.6F ? own : Profile();
    const Profile other =
        over_parabola([this](int x) { return mirrored(profile_, x); }, first, end, sound).heights;
    const auto product = [&own = own](const Profile& with) {
      return std::inner_product(own.begin(), own.end(), with.begin(), 0.F);
    };
    return product(other) > 0.6F * product(own) ? Profile() : own;
  }

  void remove_by_octaves() {
    const auto& [early, middle, late] = history_->thirds;
    // What differs between the thirds is the sample's. It leaves about as much in their mean.
    std::array changes{Profile(width()), Profile(width())};
    for (int x = 0; x < width(); ++x) {
      changes[0][x] = (early[x] - late[x]) / std::sqrt(6.F);
      changes[1][x] = (early[x] - 2 * middle[x] + late[x]) / std::sqrt(18.F);
    }
    Profile rest = profile_;
    for (int octave = 0; octave < octaves; ++octave) {
      const int reach = 4 << octave;
      const Profile band = take_octave(rest, octave);
      const Profile power = local_power(band, reach);
      const Profile first = local_power(take_octave(changes[0], octave), reach);
      const Profile second = local_power(take_octave(changes[1], octave), reach);
      Profile mirror(width());
      for (int x = 0; x < width(); ++x) mirror[x] = has_mirror(x) ? mirrored(band, x) : 0;
      const Profile shared = local_product(band, mirror, reach);
      // A scintillator's blur and dust give the coarse octaves more than white noise has.
      const float white = white_shares()[octave] * sigma_ * sigma_;
      const float usual =
          std::clamp(median_of(difference(difference(power, first), second)), white, 4 * white);
      for (int x = 0; x < width(); ++x) {
        const float symmetric = std::clamp((shared[x] - usual) / usual, 0.F, 1.F);
        const float ordinary = (1 - symmetric) * 3 * usual / std::max(power[x], 3 * usual);
        // More than that is a blemish if it neither moves nor has its like beyond the axis.
        // A tube's walls are strong, and seldom so well centred that more than their powers agree.
        const bool is_strong = power[x] > 16 * usual;
        const float like =
            !has_mirror(x) ? power[x] : (is_strong ? mirrored(power, x) : std::max(shared[x], 0.F));
        const float explained = (like + first[x] + second[x] + white) / power[x];
        profile_[x] -= band[x] * std::max(ordinary * ordinary, std::clamp(2 - 4 * explained, 0.F, 1.F));
      }
    }
  }

  const RowHistory* history_;
  /// The sum of the steps; and that less the stripes that have been found so far.
  Profile whole_;
  Profile profile_;
  float sigma_;
};

}  // namespace

Profile stripes_in(const RowHistory& history) {
  constexpr std::size_t least_steps = 8;
  return history.steps.size() < least_steps ? Profile(history.steps.size() + 1) : Row(history).stripes();
}

}  // namespace phaseline
