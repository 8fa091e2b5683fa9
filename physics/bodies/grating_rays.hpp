// Where the samples of a grating look. Its bars are a few samples wide, so edges that were simply rounded to
// the grid would beat with it, and give a moiré that is not there.
#pragma once

#include <numbers>

#include "physics/bodies/placed_solid.hpp"

namespace phaseline::kernels {

/// How far a sample at x is moved, among samples `step` apart; all in periods. Each edge hands its rounding
/// error on to the same edge of the next bar, so the errors cancel within a few bars. What bar k is handed is
/// the fractional part of the sum of the earlier edges' places, an arithmetic series.
PHASELINE_HD double error_diffusion(double x, double step, double duty_cycle) {
  const double bar = std::floor(x + 0.5);
  const double edge = bar + std::copysign(duty_cycle / 2, x - bar);
  const double place = (edge - x) / step + 0.5;
  // An irrational start, so that round numbers give no ties.
  const double sum = std::numbers::phi + bar * (place - (bar + 1) / (2 * step));
  return (0.5 - (sum - std::floor(sum))) * step;
}

/// The ray of a sample in the grating's own coordinates. Each row of a pixel looks at another part of a
/// sample's width, and each column at another part of its height. An edge along either axis is then placed as
/// finely as if the grid had that many times the samples.
PHASELINE_HD Ray grating_ray(const PlacedSolid& solid, const RayGrid& grid, int x, int y) {
  Ray ray = solid.own_ray<solids::Grating>(grid.ray(x + grid.by_row.at(y), y + grid.by_column.at(x)));
  if (ray.direction.z == 0) return ray;
  const solids::Grating& grating = *solid.as<solids::Grating>();
  const auto moved = [&](Vector across, double crossing) {
    const bool is_upright = std::abs(across.x) >= std::abs(across.y);
    const int parts = (is_upright ? grid.by_row : grid.by_column).period;
    const double sample = is_upright ? across.x * grid.step_x : across.y * grid.step_y;
    const double step = std::abs(sample) * (1 + solid.position.z * grid.divergence) / parts;
    return parts == 1 || step == 0 ? 0 : error_diffusion(crossing, step, grating.duty_cycle);
  };
  const Vector crossing = ray.at(-ray.origin.z / ray.direction.z);
  ray.origin.x += moved(solid.rows[0], crossing.x);
  if (grating.pattern != GratingPattern::lines) ray.origin.y += moved(solid.rows[1], crossing.y);
  return ray;
}

}  // namespace phaseline::kernels
