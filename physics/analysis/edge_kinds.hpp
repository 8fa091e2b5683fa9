// The δ/β of each kind of edge in some radiographs, with its uncertainty.
#pragma once

#include "core/runtime/progress.hpp"
#include "physics/analysis/delta_beta_estimate.hpp"

namespace phaseline {

struct EdgeKind {
  double delta_beta;
  /// The standard deviation of its logarithm.
  double uncertainty;
  /// One such edge, and the frame that it is in. Unknown if only the votes found the kind.
  std::optional<Offset> place = {};
  int frame = 0;

  /// It holds the truth nine times in ten.
  [[nodiscard]] std::array<double, 2> interval() const;
};

/// Says so if it is of the sort that now and then lies far outside its interval.
std::vector<std::string> advice_on(const EdgeKind& kind);

struct EdgeSurvey {
  /// The one that is best known comes first.
  std::vector<EdgeKind> kinds;
  /// Of the first frame.
  DeltaBetaEstimate votes;
  /// Why there are none.
  std::string doubt;
};

/// `frames` are corrected. Only the energy, geometry, pixel size and blur of `beam` count; no blur is taken
/// for an unknown one.
EdgeSurvey survey_edges(Backend& backend, const std::vector<Image>& frames, const Retrieval& beam,
                        const Observer& observer);

}  // namespace phaseline
