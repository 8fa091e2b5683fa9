// Between the rounds of a fit, each hologram's shift and illumination are fitted to what the object leaves.
#pragma once

#include "physics/retrieval/fit/hologram_fit.hpp"

namespace phaseline {

class Deviations {
 public:
  /// `shifts` may be empty.
  Deviations(int holograms, const std::vector<Shift>& shifts);

  [[nodiscard]] const std::vector<Deviation>& all() const { return deviations_; }
  [[nodiscard]] std::vector<Shift> shifts() const;

  /// Takes up the level of the beam, and those other quadratics whose RMS exceeds `doubt`. Without an empty
  /// background, what the holograms share may be the object's, so only their differences count.
  void fit_illumination(const HologramFit& fit, double doubt, bool has_background);
  /// Returns the longest of the changes, in pixels. The reference stays where it is.
  double fit_shifts(const HologramFit& fit, int reference);

  /// Whether a fit that has the earlier ones needs them again. It forgets that it has said so.
  bool have_changed() { return std::exchange(have_changed_, false); }

 private:
  std::vector<Deviation> deviations_;
  /// The quadratics of which the holograms have shown enough.
  std::array<bool, kernels::Quadratics<double>::count> is_fitted_{};
  bool have_changed_ = false;
};

}  // namespace phaseline
