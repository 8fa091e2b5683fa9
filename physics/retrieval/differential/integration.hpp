// From refraction to its integral across the beam, which is -∫δ dz.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/retrieval/differential/differential.hpp"

namespace phaseline {

/// With refraction along both axes, it finds the least-squares surface, whose zero is the empty part of the
/// border. Otherwise it sums each line from its anchor.
class Integrator {
 public:
  Integrator(Backend& queue, const Retrieval& retrieval, const PatternResponse& response, Extent frame);

  /// `refraction` has a frame for x and for y, in µrad. The result is in µrad µm, and lasts until the next
  /// call.
  const Image& run(const Image& refraction, const Image& signals, PatternReport& report);

 private:
  /// Returns whether the sample covers an anchor.
  bool integrate_lines(const Image& refraction, const Image& signals, bool along_columns);
  void level_on_border(const Image& transmission);

  Backend* queue_;
  Anchor anchor_;
  std::optional<Region> empty_beam_;
  std::array<double, 2> pixel_um_;
  bool along_columns_;
  /// Null for lines.
  std::unique_ptr<FourierFilter> inverse_laplacian_;
  DeviceTally tally_;
  Image integral_;
  Image divergence_;
  Image line_ends_;
  Image border_;
};

}  // namespace phaseline
