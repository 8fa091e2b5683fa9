// What the pattern that an experiment's optics make tells of the sample.
#pragma once

#include "physics/simulation/gratings/orders.hpp"

namespace phaseline {

/// The first harmonic of a stepping curve; or, with no stepping, of the fringes on the detector.
struct Fringes {
  double visibility = 0;
  /// The share of the detector's signal that the gratings and windows leave.
  double transmission = 1;
  /// Their phase for each radian of refraction, along x and y.
  PlaneVector sensitivity = {};
  /// In cycles a pixel.
  PlaneVector frequency = {};
  /// A stepping curve is Σ curve[m] cos m(2π position + phase), with the positions in its own periods.
  std::vector<double> positions = {};
  std::vector<double> curve = {};
  /// Of two-dimensional gratings: the positions on the curve whose sensitivity is turned by 90°, from x
  /// towards y. Otherwise empty.
  std::vector<double> cross_positions = {};
  /// The strongest wave that the steps cannot tell from the curve, but which answers otherwise to refraction,
  /// over the curve's own.
  double stray = 0;
  /// The shift that a fit of that whole curve finds, over that of its first harmonic. In a spectrum they
  /// differ, since each harmonic favours other energies.
  double curve_gain = 1;

  [[nodiscard]] bool is_mixed() const { return stray > 0.3; }
};

struct Sensing {
  /// Whose δ is the mean that the pattern shows, in which each energy counts by its contrast.
  Energy energy;
  /// Between the rays whose coherence the pattern tests. For speckle that is of a period of two grains, and
  /// with no pattern of two pixels.
  Length correlation_length;
  /// Of the one plane that makes the pattern, if it lies behind the sample.
  Length mask_distance = {};
  /// The transmission of water behind which the δ that the pattern shows is 10% less; zero if it never is.
  double hardened_below = 0;
  /// Absent without gratings, or if they leave none.
  std::optional<Fringes> fringes = {};
};

Sensing sensing_of(const Experiment& experiment);

/// What to tell the user if Fringes::is_mixed().
constexpr const char* mixed_curve =
    "the stepping curve mixes waves that answer differently to refraction: the pixels must not resolve the "
    "analyser's bars, and a two-dimensional grating is stepped in a raster";

/// As Sensing::hardened_below, from the detector's signal in each line and its weight in the pattern.
double hardening_limit(const Spectrum& detected, const Spectrum& weights);

/// The first of the optics that is one; or null.
const Body* membrane_of(const Experiment& experiment);

}  // namespace phaseline
