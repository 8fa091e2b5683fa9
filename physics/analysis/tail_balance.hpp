// δ/β from the tail that Paganin's filter leaves beside an object.
//
// A radiograph's contrast is s = (1 - ℓ₀²∇²) t, where t is that of the contact image and ℓ₀ the true decay
// length. Solve (1 - ℓ²∇²) t' = s within a margin around the object, with t' = 0 on that outline. At ℓ = ℓ₀
// it stays level right up to the object, so it has no slope at the outline. Otherwise the slope is (1 -
// ℓ₀²/ℓ²) times the one that t itself would give as the source. That holds for any shape, and for any blur
// that stays within the margin.
#pragma once

#include "physics/analysis/segmentation.hpp"

namespace phaseline {

/// What one object, or a stretch of a large one's outline, says. All but the last two are shares of ℓ².
struct OutlineVerdict {
  /// ℓ₀²/ℓ², and its standard deviation from the noise.
  double ratio;
  double noise;
  /// How much too high that is because the rays bend, which the equation has to first order only.
  double bending;
  /// How far out it may be because the frame's border cuts the object.
  double cut;
  /// Likewise, because a blotch of the beam passes for absorption.
  double blotch;

  /// On the outline.
  Offset place;
  std::vector<Eigen::Index> pixels;
};

/// `aspect` is a pixel's height over its width. What has been set aside gives no verdict.
std::vector<OutlineVerdict> balance_tails(const Segmentation& frame, double decay_px, double margin_px,
                                          double aspect);

}  // namespace phaseline
