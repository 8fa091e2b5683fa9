// Metaballs: the inside is where Σ (16/9)(1 - s²)² ≥ 1, with s each ball's distance over twice its radius.
// Along a ray that sum is a quartic between the points where balls begin and end; its roots give the chord.
#pragma once

#include "physics/bodies/solids.hpp"

namespace phaseline::kernels {

/// Coefficients, from the constant up.
template <std::size_t Size>
using Polynomial = std::array<double, Size>;

template <std::size_t Size>
PHASELINE_HD double evaluate(const Polynomial<Size>& p, double t) {
  double value = 0;
  unrolled<Size>([&](int i) { value = value * t + p[Size - 1 - i]; });
  return value;
}

/// Points from -1 to 1 between which the polynomial keeps its sign. It is monotonic between its slope's.
template <std::size_t Size>
PHASELINE_HD std::array<double, Size + 1> sign_changes(const Polynomial<Size>& p) {
  std::array<double, Size + 1> points{-1};
  points[Size] = 1;
  if constexpr (Size > 1) {
    Polynomial<Size - 1> slope{};
    unrolled<Size - 1>([&](int i) { slope[i] = (i + 1) * p[i + 1]; });
    const std::array<double, Size> turns = sign_changes(slope);
    for (std::size_t i = 1; i < Size; ++i) {
      double low = turns[i - 1];
      double high = turns[i];
      const bool starts_negative = evaluate(p, low) < 0;
      // A turning point need only be rough: the polynomial is flat there.
      const int halvings = starts_negative == (evaluate(p, high) < 0) ? 0 : (Size == 5 ? 40 : 20);
      for (int step = 0; step < halvings; ++step) {
        const double middle = (low + high) / 2;
        ((evaluate(p, middle) < 0) == starts_negative ? low : high) = middle;
      }
      points[i] = high;
    }
  }
  return points;
}

/// How much of the interval from -1 to 1 has the quartic at or above zero.
PHASELINE_HD double length_not_negative(const Polynomial<5>& p) {
  const std::array<double, 6> points = sign_changes(p);
  double length = 0;
  for (int i = 0; i < 5; ++i)
    length += evaluate(p, (points[i] + points[i + 1]) / 2) >= 0 ? points[i + 1] - points[i] : 0;
  return length;
}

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
