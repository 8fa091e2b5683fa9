// Metaballs: the inside is where Σ (16/9)(1 - s²)² ≥ 1, with s each ball's distance over twice its radius.
// Along a ray that sum is a quartic between the points where balls begin and end; its roots give the chord.
#pragma once

#include "physics/bodies/placed_solid.hpp"

namespace phaseline::kernels {

/// Σ (1 - s²)² over the balls that a ray is within, in powers of its parameter less `origin`.
struct MetaballField {
  Polynomial<5> sum{};
  double origin = 0;
  int balls = 0;
  /// The sum of their indices, which names a ball that is alone.
  int indices = 0;

  /// Takes in a ball at `t`, or for a sign of -1 lets it go. `ray` is in the ball's own coordinates.
  PHASELINE_HD void change(int index, const Ray& ray, int sign, double t) {
    if (balls == 0) *this = {.origin = t};
    balls += sign;
    indices += sign * index;
    // 1 - s² = a + bu + cu²
    const Vector point = ray.at(origin);
    const double a = 1 - dot(point, point);
    const double b = -2 * dot(point, ray.direction);
    const double c = -dot(ray.direction, ray.direction);
    const Polynomial<5> square{a * a, 2 * a * b, b * b + 2 * a * c, 2 * b * c, c * c};
    unrolled<5>([&](int i) { sum[i] += sign * square[i]; });
  }

  /// It moves the origin to the piece, so that the powers stay small.
  PHASELINE_HD double length_inside(Span piece) {
    const double half = piece.length() / 2;
    sum = shifted(sum, piece.enter + half - origin);
    origin = piece.enter + half;
    const double half2 = half * half;
    return half * length_not_negative({sum[0] - 9.0 / 16, sum[1] * half, sum[2] * half2,
                                       sum[3] * half2 * half, sum[4] * half2 * half2});
  }
};

/// The first of the points that are offered at which balls begin or end, in order.
struct Crossings {
  static constexpr int most = 32;

  struct Crossing {
    double t;
    int ball;
    int sign;
  };

  std::array<Crossing, most> sorted;
  int count = 0;

  [[nodiscard]] PHASELINE_HD bool is_too_far(double t) const {
    return count == most && t >= sorted[most - 1].t;
  }

  PHASELINE_HD void offer(Crossing crossing) {
    if (is_too_far(crossing.t)) return;
    if (count < most) ++count;
    int place = count - 1;
    for (; place > 0 && sorted[place - 1].t > crossing.t; --place) sorted[place] = sorted[place - 1];
    sorted[place] = crossing;
  }
};

/// Most of a tile's balls are missed, which shows without a division or a root.
PHASELINE_HD bool misses_unit_ball(const Ray& ray) {
  const double along = dot(ray.origin, ray.direction);
  return (dot(ray.origin, ray.origin) - 1) * dot(ray.direction, ray.direction) > along * along;
}

/// ray_of(i), for i below `count`, is the ray in the coordinates of each of a body's balls that it may meet.
/// They come in the order of their fronts, so each look takes in only those near the next pieces, and the
/// cost is nearly in proportion to their number.
template <class RayOf>
PHASELINE_HD double chord_of_metaballs(const RayOf& ray_of, int count, Span slab) {
  double chord = 0;
  double t = -infinity;
  int passed = 0;
  while (true) {
    MetaballField field;
    Crossings ahead;
    for (int ball = passed; ball < count; ++ball) {
      const Ray ray = ray_of(ball);
      const Span reach = misses_unit_ball(ray) ? Span{0, 0} : inside_ball(ray, 1).within(slab);
      if (reach.length() == 0 || reach.leave <= t) {
        if (ball == passed) ++passed;
        continue;
      }
      if (ahead.is_too_far(inside_unit_slab(ray.origin.z, ray.direction.z).enter)) break;
      if (reach.enter <= t) {
        field.change(ball, ray, 1, t);
      } else {
        ahead.offer({reach.enter, ball, 1});
      }
      ahead.offer({reach.leave, ball, -1});
    }
    for (int i = 0; i < ahead.count; ++i) {
      const auto [next, ball, sign] = ahead.sorted[i];
      if (field.balls == 1) chord += solids::Metaball::chord(ray_of(field.indices), {t, next});
      if (field.balls > 1) chord += field.length_inside({t, next});
      t = next;
      field.change(ball, ray_of(ball), sign, t);
    }
    if (ahead.count < Crossings::most) return chord;
  }
}

}  // namespace phaseline::kernels
