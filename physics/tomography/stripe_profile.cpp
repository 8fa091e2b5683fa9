// Every pixel's gain is a little off, which makes white noise along the row, of a level σ that the row shows.
// All thresholds are multiples of it. Strong stripes are found by their steps, and replaced from the columns
// beside them. The weak ones are then taken out of each octave, wherever it holds no more than they explain.
#include "physics/tomography/stripe_profile.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/statistics.hpp"

namespace phaseline {
namespace {

using namespace profiles;

/// In σ: what white noise reaches about once in two thousand columns.
constexpr float significant = 3.5F;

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

/// A column's height over its neighbours.
float bend_of(std::span<const float> values, int x) {
  const int last = static_cast<int>(values.size()) - 1;
  return values[x] - (values[std::max(x - 1, 0)] + values[std::min(x + 1, last)]) / 2;
}

/// Of the finest structure in each third, against that of their mean. It grows as the beam drifts away from
/// the one of the flats.
std::array<float, 3> strengths_of(const std::array<std::span<const float>, 3>& thirds) {
  std::array<Profile, 3> ratios;
  ratios.fill(Profile(thirds[0].size() - 2, 1));
  for (int x = 1; x <= length_of(ratios[0]); ++x) {
    const float mean = (bend_of(thirds[0], x) + bend_of(thirds[1], x) + bend_of(thirds[2], x)) / 3;
    for (int i = 0; i < 3 && mean != 0; ++i) ratios[i][x - 1] = bend_of(thirds[i], x) / mean;
  }
  return {median_of(ratios[0]), median_of(ratios[1]), median_of(ratios[2])};
}

/// Two independent differences between the thirds, scaled to leave as much as the sample does in their mean.
std::array<float, 2> changes_among(float early, float middle, float late) {
  return {(early - late) / std::sqrt(6.F), (early - 2 * middle + late) / std::sqrt(18.F)};
}

/// The local power of a change that neither a steady stripe nor a growing one explains.
Profile motion_in(const Profile& change, const Profile& band, float growth, int reach) {
  Profile power = local_power(change, reach);
  if (std::abs(growth) < 0.1F) return power;
  Profile rest = change;
  for (int x = 0; x < length_of(rest); ++x) rest[x] -= growth * band[x];
  std::ranges::transform(power, local_power(rest, reach), power.begin(), std::ranges::min);
  return power;
}

class Row {
 public:
  explicit Row(const RowHistory& history)
      : history_(&history), whole_(history.steps.size() + 1), strengths_(strengths_of(history.thirds)) {
    std::partial_sum(history.steps.begin(), history.steps.end(), whole_.begin() + 1);
    profile_ = whole_;
    // A second difference of white noise has 6 times its variance.
    Profile bends(history.steps.size() - 1);
    for (std::size_t x = 0; x < bends.size(); ++x)
      bends[x] = std::abs(history.steps[x + 1] - history.steps[x]);
    sigma_ = median_of(bends) / static_cast<float>(median_over_sigma) / std::sqrt(6.F) + 1e-7F;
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

  /// How much a column's bend differs between the thirds of the scan.
  [[nodiscard]] float change_of_bend(int x) const {
    std::array<float, 3> bends{};
    std::ranges::transform(history_->thirds, bends.begin(), [x](auto third) { return bend_of(third, x); });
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
    for (int step = 0, x = 0; step + 1 < width(); ++step) {
      if (stairs[step] == stairs[step + 1]) continue;
      for (x = std::max(x, step - widest_stripe); x <= std::min(step + widest_stripe, width() - 1); ++x)
        is_suspect[x] = excess(stairs, x, widest_stripe, significant * sigma_) != 0;
    }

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
      for (int i = 0; i < length_of(heights); ++i) sum += heights[i] * bend_of(values, first + i);
      return sum;
    };
    for (int i = 0; i < 3; ++i) {
      const float spare = 1 - 2 * std::clamp(strengths_[i], 0.F, 1.F) / 3;
      if (agreement(history_->thirds[i]) < agreement(whole_) - spare * std::abs(agreement(profile_)))
        return false;
    }
    return true;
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
    std::array changes{Profile(width()), Profile(width())};
    for (int x = 0; x < width(); ++x) {
      const std::array<float, 2> both = changes_among(early[x], middle[x], late[x]);
      changes[0][x] = both[0];
      changes[1][x] = both[1];
    }
    const std::array<float, 2> growths = changes_among(strengths_[0], strengths_[1], strengths_[2]);
    Profile rest = profile_;
    for (int octave = 0; octave < octaves; ++octave) {
      const int reach = 4 << octave;
      const Profile band = take_octave(rest, octave);
      const Profile power = local_power(band, reach);
      const Profile first = motion_in(take_octave(changes[0], octave), band, growths[0], reach);
      const Profile second = motion_in(take_octave(changes[1], octave), band, growths[1], reach);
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
  std::array<float, 3> strengths_;
};

}  // namespace

Profile stripes_in(const RowHistory& history) {
  constexpr std::size_t least_steps = 8;
  return history.steps.size() < least_steps ? Profile(history.steps.size() + 1) : Row(history).stripes();
}

}  // namespace phaseline
