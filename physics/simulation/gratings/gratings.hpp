// The optics of an experiment that are the same all over the field of view: gratings and windows.
//
// Frequencies and depths are those of the equivalent plane wave, in which all lies as seen in the plane z =
// 0.
#pragma once

#include <complex>

#include "physics/simulation/experiment.hpp"

namespace phaseline {

/// Along x and y.
using PlaneVector = std::array<double, 2>;

inline double dot_of(PlaneVector a, PlaneVector b) { return a[0] * b[0] + a[1] * b[1]; }
inline double length_of(PlaneVector a) { return std::hypot(a[0], a[1]); }
inline PlaneVector operator+(PlaneVector a, PlaneVector b) { return {a[0] + b[0], a[1] + b[1]}; }
inline PlaneVector operator*(double factor, PlaneVector a) { return {factor * a[0], factor * a[1]}; }

/// A Fourier component of a grating, across its bars and across those that cross them.
using Order = std::array<int, 2>;

/// A grating that faces the beam, stands still and fills the field.
struct RegularGrating {
  std::string name;
  Grating shape;
  Material bars;
  std::optional<Material> fill;
  Length z;
  /// In metres, from scaled_depth().
  double depth;
  /// How much larger things are in its plane than in the plane z = 0.
  double magnification;
  /// Of its first orders, in cycles a metre.
  std::array<PlaneVector, 2> frequencies;
  /// Where its origin lies along those, in periods.
  PlaneVector origin;
  bool is_stepped;

  [[nodiscard]] bool is_crossed() const { return shape.pattern != GratingPattern::lines; }
  [[nodiscard]] PlaneVector frequency_of(Order order) const;

  /// Of the wave, through a bar and through a gap.
  using Transmissions = std::array<std::complex<double>, 2>;
  [[nodiscard]] Transmissions transmissions(Energy energy) const;
  /// Of a bar against a gap, in radians.
  [[nodiscard]] double phase_shift(Energy energy) const;
  /// The Fourier coefficient of t(x + s/2) t*(x - s/2), for a shear s in metres. With no shear it is that of
  /// the transmitted intensity.
  [[nodiscard]] std::complex<double> coefficient(const Transmissions& through, Order order,
                                                 PlaneVector shear) const;
};

struct Window {
  Absorber absorber;
  Length z;
};

struct SortedOptics {
  explicit SortedOptics(const Experiment& experiment);

  /// Along the beam.
  std::vector<RegularGrating> gratings;
  std::vector<Window> windows;
  std::vector<Body> others;
};

/// The unit vector across the beam along which a grating's own x runs.
PlaneVector across_bars(const Body& grating);

/// The source's filtered spectrum, times the mean of what the gratings, windows and membranes before the
/// sample let through.
Spectrum spectrum_at_sample(const Experiment& experiment);

}  // namespace phaseline
