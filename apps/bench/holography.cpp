#include "apps/bench/bench.hpp"
#include "core/operations.hpp"
#include "physics/optics/optics.hpp"
#include "physics/retrieval/fit/fit_level.hpp"

namespace phaseline::bench {
namespace {

/// Balls that shift the phase by 2.5 rad.
Image balls(Extent frame) {
  constexpr int radius = 60;
  Image phase(frame, PixelType::float32);
  std::ranges::fill(phase.pixels<float>(), 0);
  std::minstd_rand random(1);
  for (int ball = 0; ball < 60; ++ball) {
    const auto place = [&](int size) { return 300 + static_cast<int>(random() % (size - 600)); };
    const Offset centre{place(frame.width), place(frame.height)};
    for (int y = -radius; y <= radius; ++y) {
      for (int x = -radius; x <= radius; ++x) {
        const double chord = std::sqrt(std::max(radius * radius - x * x - y * y, 0)) / radius;
        phase.row<float>(centre.y + y)[centre.x + x] += static_cast<float>(2.5 * chord);
      }
    }
  }
  return phase;
}

void time_iteration(const std::string& name, Backend& backend, const Retrieval& retrieval) {
  constexpr Extent frame{2048, 2048};
  const HologramSetup setup(retrieval, frame);
  const FitGrid grid = holographic_grid(setup, 1, false);
  const Observer nobody;
  FitLevel level(backend, setup, grid, retrieval.nonlinear, nobody);
  const Image phase = upload(backend, balls(frame));
  level.start(phase);
  const Image transposed = backend.allocate(frame, PixelType::float32, setup.count());
  const Image holograms = backend.allocate(frame, PixelType::float32, setup.count());
  HologramModel(backend, setup, grid).forward(level.maps(), transposed);
  paste(backend, transposed, holograms, {.transpose = true});
  level.fit().set_holograms(holograms, std::vector<Deviation>(setup.count()));
  const Image start = backend.allocate(frame, PixelType::float32, 1);
  paste(backend, phase, start, {.weight = 0.8});
  level.start(start);
  const double before = level.fit().compare(level.maps());

  constexpr int iterations = 15;
  const double seconds = median_seconds(backend, backend.memory() == Memory::device ? 7 : 1, [&] {
    level.start(start);
    if (level.improve({.rounds = 1}, iterations).iterations < iterations)
      throw Error("the fit stopped early");
  });
  const double left = level.fit().misfit() / before;
  if (!(left < 0.2)) throw Error("the fit left ", left, " of its misfit");
  report(name, seconds / iterations,
         concat(level.fit().is_fused() ? "fused" : "general", " on ", grid.extent, ", misfit down to ",
                format_number(left, 2)));
}

}  // namespace

/// A round on the grid of the pixels, the dearest that H1 takes. holography_peers.py times whole retrievals.
void time_holography(const Setup& setup) {
  Retrieval retrieval{.method = Method::nonlinear,
                      .energy = 17.0 * units::keV,
                      .pixel_size = {0.1 * units::um, 0.1 * units::um},
                      .delta_beta = 200,
                      .nonlinear = {.non_negative = true}};
  for (const double number : {1.6e-3, 1.55e-3, 1.4e-3, 1.1e-3})
    retrieval.geometries.push_back(
        {fresnel_number(retrieval.pixel_size, retrieval.energy, units::m) / number * units::m});
  time_iteration("H1 iteration", *setup.backend, retrieval);
  retrieval.psf_fwhm = {0.12 * units::um, 0.12 * units::um};
  time_iteration("H1 iteration with blur", *setup.backend, retrieval);
}

}  // namespace phaseline::bench
