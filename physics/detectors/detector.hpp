#pragma once

#include "core/kernels/extent.hpp"
#include "physics/detectors/readout.hpp"
#include "physics/sources/source.hpp"

namespace phaseline {

/// Weighs every photon equally.
struct IdealSensor {};

struct CountingSensor {
  /// Without it every photon is absorbed.
  std::optional<Absorber> sensor = {};
  /// Photons below it are not counted.
  Energy threshold = {};
  std::optional<int> bits = {};
};

/// A scintillator, an objective and a camera.
struct ScintillatorSensor {
  Absorber scintillator;
  double light_yield_per_kev = 25;
  double refractive_index = 1.84;
  double numerical_aperture = 0.25;
  double lens_transmission = 1;
  /// Averaged over the scintillator's emission.
  double quantum_efficiency = 0.6;
  /// In electrons: a second, for each readout, and at most.
  double dark_current = 0;
  double read_noise = 0;
  std::optional<double> full_well = {};
  /// Counts for each electron, and counts in the dark.
  double gain = 1;
  double dark_level = 0;
  int bits = 16;
};

/// Light that spreads far within a scintillator. With it the MTF is that of the Gaussian core, times
/// 1 - share + share/(1 + (2πf · length)²), so the line spread has exponential tails.
struct PsfTail {
  double share = 0;
  /// At the detector.
  Length length;
};

struct Detector {
  /// From the sample.
  Length distance;
  Lengths pixel_size;
  Extent extent;
  /// By default one pixel; zero bins without blur.
  std::optional<Lengths> psf_fwhm = {};
  std::variant<IdealSensor, CountingSensor, ScintillatorSensor> sensor = {};

  /// The photons that reach a pixel on the axis of the empty beam in one frame. Without it they follow from
  /// the source's flux and the exposure; with neither, the image is relative and has no noise.
  std::optional<double> photons = {};
  std::optional<Time> exposure = {};
  /// False gives the mean of what it would count.
  bool noise = true;

  /// The fixed pattern: the standard deviation of the pixels' sensitivity, and the share that have none.
  double gain_variation = 0;
  double dead_pixels = 0;
  std::uint64_t pattern_seed = 1;

  std::optional<PsfTail> psf_tail = {};

  [[nodiscard]] Lengths psf() const { return psf_fwhm.value_or(pixel_size); }
  /// The share of the photons at an energy that it registers.
  [[nodiscard]] double efficiency(Energy energy) const;
  /// The quanta that each of those makes: electrons in a camera, and otherwise 1.
  [[nodiscard]] double quanta_per_photon(Energy energy) const;
  [[nodiscard]] kernels::Readout readout(bool counts) const;
};

}  // namespace phaseline
