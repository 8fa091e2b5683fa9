#include "physics/tomography/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.hpp"

namespace phaseline {
namespace {

using kernels::pi;

constexpr double degree = pi / 180;

/// Goes smoothly from 0 to 1 over `width`.
double rise(double position, double width) {
  if (position >= width) return 1;
  return position <= 0 ? 0 : std::pow(std::sin(pi / 2 * position / width), 2);
}

double axis_offset(const ScanGeometry& geometry) {
  return geometry.axis - (geometry.detector.width - 1) / 2.0;
}

/// How far a column's ray passes the axis, with a sign.
double ray_distance(const ScanGeometry& geometry, double column) {
  return (column - geometry.axis) * std::cos(geometry.fan_angle(column));
}

/// A smaller offset leaves too thin a ring of rays that are measured once to be worth their greater noise.
bool is_off_centre(const ScanGeometry& geometry) {
  return std::abs(axis_offset(geometry)) > geometry.detector.width / 50.0;
}

/// In a full turn a ray and its opposite share a weight of 1, which goes over smoothly to the one that stays
/// on the detector: Wang, Med. Phys. 29, 1634 (2002).
double share_in_full_turn(const ScanGeometry& geometry, int column) {
  if (!is_off_centre(geometry)) return 0.5;
  const double side = axis_offset(geometry) > 0 ? -1 : 1;
  const double overlap = -side * ray_distance(geometry, side > 0 ? 0 : geometry.detector.width - 1);
  constexpr double least_blend = 16;
  const double blend = std::min(overlap, std::max(2 * std::abs(axis_offset(geometry)), least_blend));
  const double distance = side * ray_distance(geometry, column);
  const double own = rise(overlap + distance, blend);
  return own / (own + rise(overlap - distance, blend));
}

/// Parker's weight, Med. Phys. 9, 254 (1982), for an arc of any length. The opposite of the ray at β and γ is
/// at β + π - 2γ and -γ.
double share_in_short_scan(double beta, double gamma, double range) {
  const double excess = range - pi;
  return rise(beta, excess + 2 * gamma) * rise(range - beta, excess - 2 * gamma);
}

}  // namespace

double wrapped(double angle, double period) { return angle - period * std::floor(angle / period); }

std::vector<int> spread_by_angle(const std::vector<double>& angles, std::size_t most) {
  std::vector<int> all(angles.size());
  std::iota(all.begin(), all.end(), 0);
  const double least = std::ranges::min(angles);
  std::ranges::stable_sort(all, {}, [&](int frame) { return wrapped(angles[frame] - least, 2 * pi); });
  std::vector<int> chosen(std::min(most, all.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = all[i * all.size() / chosen.size()];
  return chosen;
}

Coverage::Coverage(const std::vector<double>& angles, double period) : shares(angles.size()), range(period) {
  const double same = 0.05 * period / static_cast<double>(angles.size());
  std::vector<std::pair<double, std::size_t>> sorted;
  sorted.reserve(angles.size());
  for (const double angle : angles)
    sorted.emplace_back(wrapped(angle - angles[0] + same, period), sorted.size());
  std::ranges::sort(sorted);

  std::vector<double> places;
  std::vector<std::vector<std::size_t>> members;
  for (const auto& [place, index] : sorted) {
    if (places.empty() || place - places.back() > same) {
      places.push_back(place);
      members.emplace_back();
    }
    members.back().push_back(index);
  }
  directions = static_cast<int>(places.size());
  std::vector<double> gaps_before(directions);
  std::adjacent_difference(places.begin(), places.end(), gaps_before.begin());
  gaps_before[0] += period - places.back();

  // A few dropped frames are bridged by their neighbours. A wedge is not, since that would only add streaks.
  const auto widest = std::ranges::max_element(gaps_before);
  const double gap = std::exchange(*widest, 0);
  const double next_widest = std::ranges::max(gaps_before);
  is_whole = gap <= std::max(4 * degree, 2.5 * next_widest);
  step = *widest = is_whole ? gap : next_widest;
  start = places[widest - gaps_before.begin()] + angles[0] - same - step / 2;
  range += step - gap;
  for (int i = 0; i < directions; ++i) {
    const double share = (gaps_before[i] + gaps_before[(i + 1) % directions]) / 2;
    for (const std::size_t index : members[i]) shares[index] = share / static_cast<double>(members[i].size());
  }
}

bool ScanGeometry::is_half_acquisition() const {
  return std::abs(axis_offset(*this)) > detector.width / 8.0 && Coverage(angles, 2 * pi).is_whole;
}

int ScanGeometry::field_of_view() const {
  const auto offset = static_cast<int>(std::lround(std::abs(axis_offset(*this))));
  return detector.width + (is_half_acquisition() ? 2 * offset : 0);
}

double ScanGeometry::reach() const { return detector.width / 2.0 + std::abs(axis_offset(*this)); }

double ScanGeometry::radius() const {
  return std::max(-ray_distance(*this, -0.5), ray_distance(*this, detector.width - 0.5));
}

double ScanGeometry::fan_angle(double column) const { return std::atan((column - beam_column) * divergence); }

Rows ScanGeometry::rows_behind(Rows slices, int size) const {
  const double depth = std::min(radius(), size / std::numbers::sqrt2);
  std::vector<double> rows;
  for (const int slice : {slices.first, slices.last()}) {
    const double y = (slice - beam_row) * row_pitch;
    for (const double z : {-depth, depth}) {
      const double distance = std::max(1 + (y * std::sin(tilt) + z * std::cos(tilt)) * divergence, 1e-3);
      const double row = beam_row + (y * std::cos(tilt) - z * std::sin(tilt)) / distance / row_pitch;
      rows.push_back(std::clamp(row, 0.0, detector.height - 1.0));
    }
  }
  const int first = std::max(static_cast<int>(std::ranges::min(rows)) - 1, 0);
  const int last = std::min(static_cast<int>(std::ranges::max(rows)) + 2, detector.height - 1);
  return {first, last - first + 1};
}

std::vector<float> ray_weights(const ScanGeometry& geometry) {
  const int width = geometry.detector.width;
  const Coverage turn(geometry.angles, 2 * pi);
  // In a parallel beam, opposite frames are the same direction, unless they see other rays.
  const bool is_folded = geometry.is_parallel() && !(turn.is_whole && is_off_centre(geometry));
  const std::vector<double> shares = is_folded ? Coverage(geometry.angles, pi).shares : turn.shares;
  const bool is_short = !is_folded && !turn.is_whole;

  std::vector<double> by_column(width);
  std::vector<double> gammas(width);
  for (int x = 0; x < width; ++x) {
    // For an axis beside the central ray: Gullberg et al., IEEE Trans. Med. Imaging 5, 23 (1986).
    const double jacobian = 1 + (geometry.axis - geometry.beam_column) * (x - geometry.beam_column) *
                                    geometry.divergence * geometry.divergence;
    const double share = is_folded || is_short ? 1 : share_in_full_turn(geometry, x);
    by_column[x] = jacobian * share * std::cos(geometry.tilt);
    gammas[x] = geometry.fan_angle(x) - geometry.fan_angle(geometry.axis);
  }
  std::vector<float> weights(shares.size() * width);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double beta = wrapped(geometry.angles[i] - turn.start, 2 * pi);
    for (int x = 0; x < width; ++x) {
      const double share = is_short ? share_in_short_scan(beta, gammas[x], turn.range) : 1;
      weights[i * width + x] = static_cast<float>(shares[i] * by_column[x] * share);
    }
  }
  return weights;
}

std::vector<std::string> advice_on(const ScanGeometry& geometry) {
  const auto degrees = [](double angle) { return format_number(angle / degree, 4) + " deg"; };
  const Coverage half(geometry.angles, pi);
  const Coverage turn(geometry.angles, 2 * pi);
  const double fan = geometry.fan_angle(geometry.detector.width - 1) - geometry.fan_angle(0);
  const std::string harm =
      ": edges along the missing directions are smeared, and the values are not quantitative";
  std::vector<std::string> advice;
  if (geometry.tilt != 0 && !turn.is_whole) {
    advice.push_back(
        concat("the angles cover ", degrees(turn.range), ", and laminography needs a full turn", harm));
  } else if (!half.is_whole) {
    advice.push_back(concat("the angles cover ", degrees(half.range), ", less than a half turn", harm));
  } else if (geometry.divergence != 0 && turn.range + std::max(turn.step, degree) < pi + fan) {
    advice.push_back(concat("the angles cover ", degrees(turn.range),
                            ", and this cone needs a half turn plus its fan, ", degrees(pi + fan), harm));
  }
  // Crowther's criterion asks for π/2 angles a pixel. Streaks begin to show at about a third of that.
  const int across = geometry.field_of_view();
  if (const int directions = (geometry.is_parallel() ? half : turn).directions; 2 * directions < across) {
    advice.push_back(concat("too few angles: ", counted(directions, "direction"), " for ", across,
                            " pixels across leave streaks; full resolution needs ",
                            std::lround(pi / 2 * across)));
  }
  return advice;
}

}  // namespace phaseline
