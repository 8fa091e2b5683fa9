// Rays, and where they are inside quadrics, slabs and quartics.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "core/kernels/extent.hpp"
#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Vector {
  double x;
  double y;
  double z;
};

PHASELINE_HD Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
PHASELINE_HD double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
PHASELINE_HD Vector operator*(double factor, Vector v) { return {factor * v.x, factor * v.y, factor * v.z}; }
PHASELINE_HD Vector operator*(const std::array<Vector, 3>& rows, Vector v) {
  return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)};
}

/// The points origin + t · direction.
struct Ray {
  Vector origin;
  Vector direction;

  [[nodiscard]] PHASELINE_HD Vector at(double t) const {
    return {origin.x + t * direction.x, origin.y + t * direction.y, origin.z + t * direction.z};
  }
};

/// A stretch of a ray's parameter.
struct Span {
  double enter = -infinity;
  double leave = infinity;

  [[nodiscard]] PHASELINE_HD double length() const { return leave > enter ? leave - enter : 0; }
  [[nodiscard]] PHASELINE_HD Span within(Span other) const {
    return {enter > other.enter ? enter : other.enter, leave < other.leave ? leave : other.leave};
  }
};

/// Where |origin + t · direction| < radius.
PHASELINE_HD Span inside_ball(const Ray& ray, double radius) {
  const double speed2 = dot(ray.direction, ray.direction);
  // From the closest point, which unlike the quadratic formula does not cancel for a small, distant body.
  const double inverse_speed2 = 1 / speed2;
  const double closest = speed2 > 0 ? -dot(ray.origin, ray.direction) * inverse_speed2 : 0;
  const Vector miss = ray.at(closest);
  const double depth2 = radius * radius - dot(miss, miss);
  const double half = depth2 > 0 ? std::sqrt(depth2 * inverse_speed2) : 0;
  return {closest - half, closest + half};
}

/// Where -1 ≤ origin + t · direction < 1. Half open, so that touching bodies leave no overlap and no gap.
PHASELINE_HD Span inside_unit_slab(double origin, double direction) {
  if (direction == 0) return origin >= -1 && origin < 1 ? Span{} : Span{0, 0};
  const double middle = -origin / direction;
  const double half = 1 / std::abs(direction);
  return {middle - half, middle + half};
}

/// Coefficients, from the constant up.
template <std::size_t Size>
using Polynomial = std::array<double, Size>;

template <std::size_t Size>
PHASELINE_HD double evaluate(const Polynomial<Size>& p, double t) {
  double value = 0;
  unrolled<Size>([&](int i) { value = value * t + p[Size - 1 - i]; });
  return value;
}

/// q(t) = p(t + shift), by Horner's scheme.
template <std::size_t Size>
PHASELINE_HD Polynomial<Size> shifted(Polynomial<Size> p, double shift) {
  for (std::size_t done = 0; done + 1 < Size; ++done) {
    for (std::size_t i = Size - 1; i > done; --i) p[i - 1] += shift * p[i];
  }
  return p;
}

/// The root between `low` and `high`, where p has opposite signs: Newton's steps, or halves where those would
/// leave the bracket.
template <std::size_t Size>
PHASELINE_HD double root_between(const Polynomial<Size>& p, const Polynomial<Size - 1>& slope, double low,
                                 double high) {
  const bool starts_negative = evaluate(p, low) < 0;
  double t = (low + high) / 2;
  for (int step = 0; step < 60; ++step) {
    const double value = evaluate(p, t);
    ((value < 0) == starts_negative ? low : high) = t;
    const double next = t - value / evaluate(slope, t);
    const bool is_bracketed = next >= low && next <= high;
    // The error after a step is about its square.
    if (is_bracketed && std::abs(next - t) < 1e-7) return next;
    t = is_bracketed ? next : (low + high) / 2;
  }
  return t;
}

/// True if it surely has no root from -1 to 1.
template <std::size_t Size>
PHASELINE_HD bool keeps_its_sign(const Polynomial<Size>& p) {
  double others = 0;
  unrolled<Size - 1>([&](int i) { others += std::abs(p[i + 1]); });
  return std::abs(p[0]) > others;
}

/// Points from -1 to 1 between which the polynomial keeps its sign. It is monotonic between its slope's.
template <std::size_t Size>
PHASELINE_HD std::array<double, Size + 1> sign_changes(const Polynomial<Size>& p) {
  std::array<double, Size + 1> points{};
  unrolled<Size + 1>([&](int i) { points[i] = i == 0 ? -1 : 1; });
  if constexpr (Size > 1) {
    if (keeps_its_sign(p)) return points;
    Polynomial<Size - 1> slope{};
    unrolled<Size - 1>([&](int i) { slope[i] = (i + 1) * p[i + 1]; });
    const std::array<double, Size> turns = sign_changes(slope);
    for (std::size_t i = 1; i < Size; ++i) {
      const bool changes = (evaluate(p, turns[i - 1]) < 0) != (evaluate(p, turns[i]) < 0);
      points[i] = changes ? root_between(p, slope, turns[i - 1], turns[i]) : turns[i];
    }
  }
  return points;
}

/// How much of the interval from -1 to 1 has the quartic at or above zero.
PHASELINE_HD double length_not_negative(const Polynomial<5>& p) {
  if (keeps_its_sign(p)) return p[0] > 0 ? 2 : 0;
  const std::array<double, 6> points = sign_changes(p);
  double length = 0;
  for (int i = 0; i < 5; ++i)
    length += evaluate(p, (points[i] + points[i + 1]) / 2) >= 0 ? points[i + 1] - points[i] : 0;
  return length;
}

/// Offsets of up to half a sample, spread evenly over each `period` of samples from `origin` on.
struct Stagger {
  int origin = 0;
  int period = 1;
  /// It shares no factor with the period.
  int stride = 1;

  [[nodiscard]] PHASELINE_HD double at(int index) const {
    const double turns = (static_cast<double>(index - origin) * stride + 0.5) / period;
    return turns - std::floor(turns) - 0.5;
  }
};

/// The rays of a grid, by where they cross the plane z = 0, in micrometres. Their parameter is z.
struct RayGrid {
  Extent extent;
  /// Where the optical axis is, in samples from the centre of the first.
  double axis_x;
  double axis_y;
  double step_x;
  double step_y;
  /// 1/(source distance); zero for a plane wave.
  double divergence;
  /// Only what lies between these values of z counts.
  Span slab;
  Stagger by_column = {};
  Stagger by_row = {};

  [[nodiscard]] PHASELINE_HD Ray ray(double x, double y) const {
    const Vector origin{(x - axis_x) * step_x, (y - axis_y) * step_y, 0};
    return {origin, {origin.x * divergence, origin.y * divergence, 1}};
  }
};

}  // namespace phaseline::kernels
