// What a differential method is told of the pattern that a grating, a mask or a membrane puts on the beam.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/image.hpp"
#include "core/units.hpp"

namespace phaseline {

/// The pattern without the sample, corrected as the projections are, on the back end.
struct Reference {
  /// A frame for each step.
  Image frames;
  /// Where in the scan, as a frame's number.
  double position = 0;
};

/// Where a line of refraction is taken to lie in the empty beam, when it is integrated.
enum class Anchor { both, start, end };

struct Pattern {
  /// The frames that make one result. Zero takes as many as the first series of flats has.
  int steps = 0;
  /// Of each step, in periods of the curve. By default they are even, over `periods` or one.
  std::vector<double> positions = {};
  std::optional<double> periods = {};
  /// Of a two-dimensional grating: the same for the curve along its other axis, whose sensitivity is the
  /// same.
  std::vector<double> cross_positions = {};
  /// Whether the errors of the steps and of the flux are found from the frames.
  bool fits_steps = true;

  /// The curve's phase for each µrad of refraction. By default it follows from the next three, and the
  /// geometry.
  std::optional<double> sensitivity = {};
  /// Of the analyser or the detector's mask. For edge illumination it is a pixel by default.
  std::optional<Length> period = {};
  /// From the sample to the optic that makes the pattern, if that lies behind it.
  Length mask_distance = {};
  /// False if an analyser is stepped towards +x or +y, or a mask before the sample.
  bool is_reversed = false;
  /// True if the bars lie along x, and so sense along y.
  bool senses_y = false;
  /// By how much the gratings are turned from there, from x towards y.
  Angle slant = {};
  /// Why it shows no refraction, if its experiment tells of a reason.
  std::string objection = {};
  /// Behind a sample that transmits less, the spectrum is so much harder that the refraction is 10% short.
  double hardened_below = 0;

  /// The standard deviation of the window of speckle or of a grid, in pixels.
  std::optional<double> window_px = {};
  /// Of an illumination curve: its cosine series. By default a Gaussian is fitted to the reference.
  std::vector<double> curve = {};
  /// One frame of the beam without the optic, by which both stacks are divided; or empty.
  Image open_beam = {};
  Anchor anchor = Anchor::both;
  /// True integrates each row on its own even if there is refraction along y too, as slices need.
  bool integrates_rows = false;
  /// False leaves out of Quantity::all what needs the geometry; the pixel size too; or the energy.
  bool knows_refraction = true;
  bool knows_integral = true;
  bool knows_energy = true;

  /// Found by settle_pattern(): the one or two frequencies of a grid, in cycles a pixel.
  std::vector<std::array<double, 2>> carriers = {};
  /// Made by a RetrievalPlan.
  std::vector<Reference> references = {};

  [[nodiscard]] double position_of(int step) const {
    return positions.empty() ? periods.value_or(1) * step / steps : positions[step];
  }
};

}  // namespace phaseline
