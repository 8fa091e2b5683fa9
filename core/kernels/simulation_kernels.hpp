// Pixel kernels of the simulator.
#pragma once

#include "core/kernels/noise.hpp"
#include "core/kernels/solids.hpp"
#include "core/kernels/tally.hpp"
#include "core/kernels/transmission.hpp"

namespace phaseline::kernels {

/// Where the rays of a grid cross the plane z = 0, in micrometres.
struct RayGrid {
  Extent extent;
  double first_x;  ///< the centre of pixel 0
  double first_y;
  double step_x;
  double step_y;

  [[nodiscard]] PHASELINE_HD Ray ray(int x, int y) const {
    return {{first_x + x * step_x, first_y + y * step_y, 0}, {0, 0, 1}};
  }
};

/// The thickness of each material (one a frame) along each ray. A pixel visits only the solids listed for its tile,
/// and in a fixed order, so the cost follows the area that they cover and the result never varies.
template <class Real>
struct Project {
  static constexpr int tile = 32;

  RayGrid grid;
  const Solid* solids;
  Extent tiles;
  const int* list_starts;  ///< [material][tile], and the end of the last list
  const int* lists;
  Real* thickness;

  PHASELINE_HD void operator()(int x, int y, int material) const {
    const int* list = list_starts + tiles.index(x / tile, y / tile, material);
    const Ray ray = grid.ray(x, y);
    double sum = 0;
    for (int entry = list[0]; entry < list[1]; ++entry) sum += solids[lists[entry]].chord(ray);
    thickness[grid.extent.index(x, y, material)] = static_cast<Real>(sum);
  }
};

/// The wave behind thickness maps, one for each material.
template <class Real>
struct Transmit {
  const Real* thickness;
  Extent extent;
  int materials;
  const Interaction<Real>* interactions;
  Complex<Real>* wave;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    Interaction<Real> sum{0, 0};
    for (int material = 0; material < materials; ++material) {
      const Real t = thickness[extent.index(x, y, material)];
      sum.log2_amplitude += interactions[material].log2_amplitude * t;
      sum.turns += interactions[material].turns * t;
    }
    wave[extent.index(x, y)] = transmitted_wave(sum.log2_amplitude, sum.turns);
  }
};

/// Tallies the difference in phase, in radians, between neighbouring samples of a window, where the beam gets through.
template <class Real>
struct PhaseSteps {
  const Real* thickness;
  Extent extent;
  Region window;
  int materials;
  const Interaction<Real>* interactions;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const Interaction<Real> here = at(x, y);
    float largest = 0;
    for (int side = 0; side < 2; ++side) {
      const Offset next{x + 1 - side, y + side};
      if (!window.extent.contains(next.x, next.y)) continue;
      const Interaction<Real> there = at(next.x, next.y);
      constexpr Real opaque = -10;  // An amplitude of a thousandth.
      if (here.log2_amplitude < opaque && there.log2_amplitude < opaque) continue;
      largest = std::fmax(largest, static_cast<float>(2 * pi * std::abs(there.turns - here.turns)));
    }
    tally->include(Range{largest, largest});
  }

  [[nodiscard]] PHASELINE_HD Interaction<Real> at(int x, int y) const {
    Interaction<Real> sum{0, 0};
    for (int material = 0; material < materials; ++material) {
      const Real t = thickness[extent.index(x + window.origin.x, y + window.origin.y, material)];
      sum.log2_amplitude += interactions[material].log2_amplitude * t;
      sum.turns += interactions[material].turns * t;
    }
    return sum;
  }
};

/// Turns intensity into what the detector stores, in place: itself, or Poisson counts if `photons` is not zero.
template <class Real>
struct Detect {
  Real* image;
  Extent extent;
  double photons;
  std::uint64_t seed;
  std::uint32_t stream;
  std::uint32_t frame_number;
  Tally* tally;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    const std::int64_t at = extent.index(x, y);
    if (photons > 0) {
      PixelRandom random(seed, stream, frame_number, static_cast<std::uint32_t>(at));
      image[at] = static_cast<Real>(random.poisson(photons * image[at]));
    }
    tally->include(Range{static_cast<float>(image[at]), static_cast<float>(image[at])});
  }
};

}  // namespace phaseline::kernels
