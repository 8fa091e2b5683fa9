// What can be said of an experiment without simulating it.
#pragma once

#include "physics/simulation/sampling.hpp"

namespace phaseline {

struct Dose {
  /// The most that any of the sample's materials absorbs at its surface from one projection.
  double gray = 0;
  std::string material;
};

/// Unknown unless the photons are counted. A material with no composition is taken for water.
std::optional<Dose> surface_dose(const Experiment& experiment, const Beam& beam);

/// In Gy, over all projections: see mean_dose_per_photon(). Unknown unless the photons are counted.
std::optional<double> mean_dose(const Experiment& experiment, const Beam& beam);

/// Lengths are at the sample.
struct Assessment {
  Energy energy;
  double fresnel_number = 0;
  /// √(λz), and the FWHM of each blur along the axis where it is wider.
  Length fringe_width;
  Length detector_blur;
  Length source_blur;
  /// Along any ray, at the mean energy.
  double least_transmission = 1;
  double greatest_phase_rad = 0;
  /// Between neighbouring samples of the simulation's grid, at the sharpest rim.
  double largest_phase_step_rad = 0;
  /// How far that rim bends rays by the time that they reach the detector, in pixels.
  double deflection_px = 0;
  /// The least and greatest δ/β in the sample.
  std::array<double, 2> delta_beta{};
  bool is_near_field = true;
  bool is_homogeneous = true;
  /// True if some optic varies across the field of view, as a grating or a lens does and a window does not.
  bool has_patterned_optics = false;
  bool is_saturated = false;
  std::optional<Dose> dose;
  std::vector<std::string> advice;
};

/// Names the bodies that no projection shows, that act far from where they lie, or that the grid misses.
std::vector<std::string> advice_on_setup(const Experiment& experiment, const Sampling& sampling);

/// The advice is for a retrieval by propagation, unless that `is_differential`.
Assessment assess(const Experiment& experiment, const Beam& beam, const Sampling& sampling,
                  bool is_differential = false);

}  // namespace phaseline
