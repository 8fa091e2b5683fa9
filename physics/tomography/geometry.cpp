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

/// Enough of a turn for most rays that an axis off the centre leaves without an opposite.
bool goes_round(const Coverage& turn) { return turn.range > 4 * pi / 3; }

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

/// With a gap in the turn, a ray also takes over from an opposite that nears the gap.
double share_beside_gap(double share_in_turn, double beta, double gamma, double range) {
  const auto presence = [range](double angle) {
    return rise(angle, 20 * degree) * rise(range - angle, 20 * degree);
  };
  const double own = share_in_turn * presence(beta);
  return own == 0 ? 0 : own / (own + (1 - share_in_turn) * presence(wrapped(beta + pi - 2 * gamma, 2 * pi)));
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

Coverage::Coverage(const std::vector<double>& angles, double period, double bridged)
    : shares(angles.size()), range(period) {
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

  // A few dropped frames are bridged by their neighbours.
  const auto widest = std::ranges::max_element(gaps_before);
  const double gap = std::exchange(*widest, 0);
  const double next_widest = std::ranges::max(gaps_before);
  is_whole = gap <= std::max(4 * degree, 2.5 * next_widest);
  step = is_whole ? gap : next_widest;
  *widest = std::clamp(bridged, step, gap);
  start = places[widest - gaps_before.begin()] + angles[0] - same - step / 2;
  range += step - gap;
  for (int i = 0; i < directions; ++i) {
    const double share = (gaps_before[i] + gaps_before[(i + 1) % directions]) / 2;
    for (const std::size_t index : members[i]) shares[index] = share / static_cast<double>(members[i].size());
  }
}

bool ScanGeometry::is_half_acquisition() const {
  return std::abs(axis_offset(*this)) > detector.width / 8.0 && goes_round(Coverage(angles, 2 * pi));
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
  const bool has_lone_rays = goes_round(turn) && is_off_centre(geometry);
  const bool is_folded = geometry.is_parallel() && !has_lone_rays;
  // Beyond this, filling a wedge adds more streaks than it removes. A short scan's own gap is no wedge.
  const double bridged = is_folded || has_lone_rays ? 8 * degree : 0;
  const std::vector<double> shares = Coverage(geometry.angles, is_folded ? pi : 2 * pi, bridged).shares;

  std::vector<double> jacobians(width);
  std::vector<double> in_turn(width);
  std::vector<double> gammas(width);
  for (int x = 0; x < width; ++x) {
    // For an axis beside the central ray: Gullberg et al., IEEE Trans. Med. Imaging 5, 23 (1986).
    jacobians[x] =
        std::cos(geometry.tilt) * (1 + (geometry.axis - geometry.beam_column) * (x - geometry.beam_column) *
                                           geometry.divergence * geometry.divergence);
    in_turn[x] = is_folded ? 1 : share_in_full_turn(geometry, x);
    gammas[x] = geometry.fan_angle(x) - geometry.fan_angle(geometry.axis);
  }
  const auto share_of_ray = [&](double beta, int x) {
    if (is_folded || turn.is_whole) return in_turn[x];
    return has_lone_rays ? share_beside_gap(in_turn[x], beta, gammas[x], turn.range)
                         : share_in_short_scan(beta, gammas[x], turn.range);
  };
  std::vector<float> weights(shares.size() * width);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    const double beta = wrapped(geometry.angles[i] - turn.start, 2 * pi);
    for (int x = 0; x < width; ++x)
      weights[i * width + x] = static_cast<float>(shares[i] * jacobians[x] * share_of_ray(beta, x));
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
  } else if (geometry.is_half_acquisition() && !turn.is_whole) {
    advice.push_back(
        concat("the angles cover ", degrees(turn.range), ", and a half acquisition needs a full turn", harm));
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
