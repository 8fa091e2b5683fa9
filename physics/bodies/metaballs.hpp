// Metaballs: the inside is where Σ (16/9)(1 - s²)² ≥ 1, with s each ball's distance over twice its radius.
// Along a ray that sum is a quartic between the points where balls begin and end; its roots give the chord.
#pragma once

#include "physics/bodies/solids.hpp"

namespace phaseline::kernels {

/// ball(i) for i below `count` are the metaballs of one body that the ray may meet.
template <class Ball>
PHASELINE_HD double chord_of_metaballs(const Ball& ball, int count, const Ray& ray, Span slab) {
  const auto reach = [&](int i) { return inside_ball(ball(i).own_ray(ray), 1).within(slab); };
  const auto next_break = [&](double after) {
    double next = infinity;
    for (int i = 0; i < count; ++i) {
      const Span span = reach(i);
      if (span.length() > 0 && span.leave > after)
        next = std::min(next, span.enter > after ? span.enter : span.leave);
    }
    return next;
  };
  double sum = 0;
  double begin = next_break(-infinity);
  while (true) {
    const double end = next_break(begin);
    if (end == infinity) return sum;
    const double half = (end - begin) / 2;
    Polynomial<5> field{-9.0 / 16};
    int present = 0;
    Ray own{};
    for (int i = 0; i < count; ++i) {
      const Span span = reach(i);
      if (!(span.enter <= begin && span.leave >= end)) continue;
      // 1 - s² = a + bu + cu², with u from -1 to 1 over the piece.
      ++present;
      own = ball(i).own_ray(ray);
      const Vector middle = own.at(begin + half);
      const double a = 1 - dot(middle, middle);
      const double b = -2 * half * dot(middle, own.direction);
      const double c = -half * half * dot(own.direction, own.direction);
      field = {field[0] + a * a, field[1] + 2 * a * b, field[2] + b * b + 2 * a * c, field[3] + 2 * b * c,
               field[4] + c * c};
    }
    if (present == 1) sum += solids::Metaball::chord(own, {begin, end});
    if (present > 1) sum += half * length_not_negative(field);
    begin = end;
  }
}

}  // namespace phaseline::kernels
