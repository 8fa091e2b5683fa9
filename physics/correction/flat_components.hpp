// A flat for each frame, for a beam that moves: the mean flat times 1 + Σ wₖ cₖ, where the cₖ are the
// principal components of the flats, and the weights leave the frame with the least variation (Van
// Nieuwenhove et al., Opt. Express 23, 27975, 2015).
#pragma once

#include "core/frames.hpp"
#include "core/resampling.hpp"

namespace phaseline {

class FlatComponents {
 public:
  /// `response` is the mean flat less the dark, and both are float64 frames on the host. With no `count`, it
  /// takes the components that stand clear of the noise.
  FlatComponents(Backend& backend, const FrameSource& flats, const Image& dark, const Image& response,
                 std::optional<int> count);

  [[nodiscard]] int count() const { return components_.frames(); }

  /// Frames are compared in cells of several pixels, in which the components' own noise is small.
  static Extent cells_of(Extent frame);
  static Resampler binner(Backend& backend, Extent frame, Precision precision);

  /// Corrects a transmission on the back end, given the means of its cells. Threads may call it at once.
  void remove(Backend& queue, const Image& transmission, const std::vector<double>& cells) const;

 private:
  struct Equations;

  Image components_;
  std::shared_ptr<const Equations> equations_;
};

}  // namespace phaseline
