// Pixel kernels from intensity to counts.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "core/kernels/noise.hpp"
#include "core/kernels/tally.hpp"
#include "physics/detectors/readout.hpp"

namespace phaseline::kernels {

/// The beam's energy-independent brightness: level · exp(-(x/σx)²/2 - (y/σy)²/2), in pixels of some grid.
struct Illumination {
  double level = 1;
  double centre_x = 0;
  double centre_y = 0;
  double inverse_sigma_x = 0;
  double inverse_sigma_y = 0;

  [[nodiscard]] PHASELINE_HD double at(int x, int y) const {
    if (inverse_sigma_x == 0 && inverse_sigma_y == 0) return level;
    const double u = (x - centre_x) * inverse_sigma_x;
    const double v = (y - centre_y) * inverse_sigma_y;
    return level * std::exp(-(u * u + v * v) / 2);
  }
};

/// How far the signal of the photons that a scintillator absorbs in each pixel is from its mean. Photons of
/// several energies act as a Poisson number of equal ones with that mean and variance: m₁²/m₂ that each give
/// m₂/m₁.
template <class Real>
struct AbsorbPhotons {
  Pixels<Real> out;
  Pixels<const Real> signal;   ///< m₁, the mean of the electrons that the photons will make
  Pixels<const Real> squares;  ///< m₂/quantum; empty for one energy
  double quantum;              ///< the electrons for each photon of the empty beam
  Illumination illumination;
  Offset margin;  ///< of `out` around the detector, where the means are those at its edge
  NoiseKey key;

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    draw(x, y, key.at(Stream::absorption, x, y));
  }

  void row(int y, int /*frame*/) const {
    key.along_row(Stream::absorption, out.extent.width, y,
                  [&](int x, const PixelRandom& random) { draw(x, y, random); });
  }

  PHASELINE_HD void draw(int column, int row, PixelRandom random) const {
    const int x = clamp(column - margin.x, 0, signal.extent.width - 1);
    const int y = clamp(row - margin.y, 0, signal.extent.height - 1);
    const double mean = illumination.at(x, y) * signal(x, y);
    const bool has_square = squares.data != nullptr && signal(x, y) > 0 && squares(x, y) > 0;
    const double each = has_square ? quantum * squares(x, y) / signal(x, y) : quantum;
    out(column, row) = static_cast<Real>(each * random.poisson(mean / each) - mean);
  }
};

template <class Real>
struct Detect {
  Pixels<Real> out;
  Pixels<const Real> signal;        ///< empty in the dark
  Pixels<const Real> photon_noise;  ///< of a scintillator, in quanta; otherwise empty
  Illumination illumination;
  Readout readout;
  NoiseKey key;
  Tally* tally;

  [[nodiscard]] PHASELINE_HD double sensitivity(int x, int y) const {
    if (readout.gain_variation == 0 && readout.dead_fraction == 0) return 1;
    PixelRandom random = NoiseKey{readout.pattern_seed, 0}.at(Stream::pattern, x, y);
    const double factor = std::max(1 + readout.gain_variation * random.normal(), 0.0);
    return random.uniform_pair()[0] < readout.dead_fraction ? 0 : factor;
  }

  PHASELINE_HD void operator()(int x, int y, int /*frame*/) const {
    draw(x, y, key.at(Stream::counts, x, y));
  }

  void row(int y, int /*frame*/) const {
    key.along_row(Stream::counts, out.extent.width, y,
                  [&](int x, const PixelRandom& random) { draw(x, y, random); });
  }

  PHASELINE_HD void draw(int x, int y, PixelRandom random) const {
    double quanta = readout.dark_quanta;
    if (signal.data != nullptr) {
      const double noise = photon_noise.data != nullptr ? photon_noise(x, y) : 0;
      quanta += sensitivity(x, y) * (illumination.at(x, y) * signal(x, y) + noise);
    }
    // Here, since drawing counts or saturating would hide it.
    if (!std::isfinite(static_cast<Real>(quanta))) return Tally::add(tally->not_finite);
    if (readout.noisy) quanta = random.poisson(quanta);
    const double held = std::min(quanta, readout.full_well);
    const double noise = readout.noisy && readout.read_noise > 0 ? readout.read_noise * random.normal() : 0;
    double value = readout.gain * (held + noise) + readout.offset;
    if (readout.rounds) value = std::max(std::rint(value), 0.0);
    if (quanta > held || value > readout.largest) Tally::add(tally->saturated);
    out(x, y) = static_cast<Real>(std::min(value, readout.largest));
    tally->include(Range{static_cast<float>(out(x, y)), static_cast<float>(out(x, y))});
  }
};

using DetectionKernels = InBothPrecisions<AbsorbPhotons, Detect>;
DetectionKernels family_of(DetectionKernels);

}  // namespace phaseline::kernels
