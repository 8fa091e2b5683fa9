#include "physics/retrieval/fit/grids.hpp"

#include "physics/optics/optics.hpp"

namespace phaseline {
namespace {

/// A less magnified hologram sees further than the frame; this much of the frame's size is modelled to each
/// side.
constexpr double widest_view = 0.125;

/// Blends the outer `width` rows at each end with the row at the other end.
void join_ends(LineMap& map, int width) {
  const std::array ends{map.rows.front(), map.rows.back()};
  for (int i = 0; i < width; ++i) {
    const double share = std::pow(std::cos(kernels::pi / 2 * (i + 0.5) / width), 2) / 2;
    for (const int end : {0, 1}) {
      auto& row = map.rows[end == 0 ? i : map.rows.size() - 1 - i];
      for (LineMap::Term& term : row) term.weight *= 1 - share;
      for (const LineMap::Term& term : ends[1 - end]) row.push_back({term.input, share * term.weight});
    }
  }
}

}  // namespace

FitGrid holographic_grid(const HologramSetup& setup, double step, bool is_periodic) {
  FitGrid grid{.step = step};
  const double least_zoom = std::ranges::min(setup.holograms, {}, &HologramSetup::Hologram::zoom).zoom;
  const double view = is_periodic ? 1 : std::min(1 / least_zoom, 1 + 2 * widest_view);
  const Length longest = std::ranges::max(setup.holograms, {}, &HologramSetup::Hologram::distance).distance;
  const auto samples = [&](int size) { return static_cast<int>(std::ceil(size / step)); };
  const auto length = [&](int size, Length pixel) {
    if (is_periodic) return samples(size);
    // The margins to both sides are one, round the period. Little light is finer than the pixels.
    const double reach = propagation_reach(pixel, setup.energy, longest) / std::max(step, 0.75);
    constexpr double least_margins = 48;
    return fast_length(static_cast<int>(
        std::ceil((view * size + std::clamp(reach, least_margins, 2.0 * size + least_margins)) / step)));
  };
  const Extent frame = setup.frame;
  grid.extent = {length(frame.width, setup.pixel.x), length(frame.height, setup.pixel.y)};
  grid.origin = centred({samples(frame.width), samples(frame.height)}, grid.extent);
  const Extent pixels = grid.binned(frame);
  for (const HologramSetup::Hologram& hologram : setup.holograms) {
    const double beyond = std::max(1 - view * hologram.zoom, 0.0) / 2;
    const Offset skipped{static_cast<int>(beyond * pixels.width), static_cast<int>(beyond * pixels.height)};
    grid.fitted.push_back({skipped, {pixels.width - 2 * skipped.x, pixels.height - 2 * skipped.y}});
  }
  return grid;
}

int coarsest_step(const HologramSetup& setup, bool is_periodic) {
  constexpr int least_side = 128;
  const kernels::Chirp chirp = setup.mean_chirp();
  const double fresnel_number = kernels::pi / std::min(chirp.x, chirp.y);
  const auto suits = [&](int step) {
    const auto [width, height] = setup.frame;
    return fresnel_number * step * step < holographic_limit && std::min(width, height) >= least_side * step &&
           (!is_periodic || (width % step == 0 && height % step == 0));
  };
  int step = 1;
  while (suits(2 * step)) step *= 2;
  return step;
}

FitGrid grid_of_frame(Extent frame) { return {.step = 1, .extent = frame}; }

Resampler regridder(Backend& backend, const FitGrid& from, const FitGrid& to, Precision precision) {
  const auto along = [&](int Extent::*size, int Offset::*offset) {
    const double spacing = to.step / from.step;
    const Positions positions{from.extent.*size, to.extent.*size,
                              from.origin.*offset + (0.5 - to.origin.*offset) * spacing - 0.5, spacing};
    LineMap map = spacing < 1 ? interpolation(positions) : averaging(positions);
    join_ends(map, to.origin.*offset / 2);
    return map;
  };
  return {backend, along(&Extent::width, &Offset::x), along(&Extent::height, &Offset::y), precision};
}

}  // namespace phaseline
