// What a method finds out about a frame, besides its image.
#pragma once

#include <optional>
#include <string>

#include "physics/correction/shift.hpp"

namespace phaseline {

struct FitReport {
  int iterations = 0;
  bool has_converged = false;
  /// Samples to a pixel, along each axis, of the last grid.
  int refinement = 1;
  /// RMS values, as shares of the empty beam: what the fit leaves, the noise, and the holograms' contrast.
  /// The near-field fit has a guard of its own, and gives no contrast.
  double misfit = 0;
  double noise = 0;
  std::optional<double> contrast = {};
  /// The phase jumps by so much between samples that it may have slipped by 2π.
  bool is_torn = false;

  [[nodiscard]] bool explains_holograms() const;
};

/// Of each step of a stack: how far its phase is off, in radians, and its flux. Their means are 0 and 1,
/// but for frames that lost much of their light.
struct StepErrors {
  std::vector<double> phases;
  std::vector<double> flux;
};

struct PatternReport {
  /// Absent if they were not fitted.
  std::optional<StepErrors> steps = {};
  std::optional<StepErrors> reference_steps = {};
  /// Pixels whose differential phase was taken beyond ±π, and those where the pattern could not be followed.
  std::int64_t unwrapped = 0;
  std::int64_t ambiguous = 0;
  /// The sample lies where the integration takes the beam for empty.
  bool covers_anchor = false;
  /// Over most of the frame, little of the reference's pattern is found.
  bool is_lost = false;
  /// Over most of the frame, the pattern has more contrast than the reference's.
  bool is_stronger = false;
  /// Much of the frame lies behind enough of the sample to change the spectrum.
  bool is_hardened = false;
  /// Much of the refraction lies in edges that a grid does not resolve.
  bool has_sharp_edges = false;
};

struct FrameReport {
  int frame = 0;
  /// How far each input lay from the most magnified; empty unless they were aligned.
  std::vector<Shift> shifts = {};
  std::optional<FitReport> fit = {};
  /// Of a linear result: the share of the contrast that it misses, for taking the object to be weak.
  std::optional<double> missed_share = {};
  /// No empty beam could be told from the object, so the zero of its phase is not known.
  bool lacks_background = false;
  std::optional<PatternReport> pattern = {};
};

/// What to tell the user of results that are not to be trusted.
std::vector<std::string> advice_on(const std::vector<FrameReport>& reports);

}  // namespace phaseline
