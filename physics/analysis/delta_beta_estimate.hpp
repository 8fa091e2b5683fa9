// δ/β from one radiograph, as the value at which the fringes beside its edges vanish.
//
// Filtered with a ratio r in place of the true r₀, a transmission I becomes (r₀/r) I + (1 - r₀/r) L I, where
// L is Paganin's low-pass. Wherever I is level but an edge is near, the slope therefore changes sign exactly
// at r = r₀, whatever the blur. Each pixel at which it does so casts a vote.
#pragma once

#include "core/backend.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

struct DeltaBetaEstimate {
  /// A rising series of δ/β, and the votes near each, smoothed.
  std::vector<double> ratios;
  std::vector<double> votes;
  /// Of the radiograph, as a share of the empty beam.
  double noise = 0;
  std::optional<double> delta_beta;
  /// Where the votes fall to half of their peak.
  std::array<double, 2> range{};
  /// Why there is no estimate.
  std::string doubt;

  /// The share of the voters that still show a fringe at this δ/β.
  [[nodiscard]] double fringed_share(double ratio) const;
};

struct VotePeak {
  double delta_beta;
  /// Where the votes fall to half of it, and how many lie between.
  std::array<double, 2> range;
  double votes;
  /// False if it is too broad, or has no near side.
  bool is_distinct;
};

/// The distinct peaks that have enough votes, from the one with the most down.
std::vector<VotePeak> peaks_of(const DeltaBetaEstimate& estimate);

/// Paganin's decay length √(λz(δ/β)/4π), in pixels.
double paganin_decay_px(const Retrieval& beam, double ratio);

/// `transmission` is one corrected frame. Only the energy, geometry and pixel size of `beam` count.
DeltaBetaEstimate estimate_delta_beta(Backend& backend, const Image& transmission, const Retrieval& beam);

}  // namespace phaseline
