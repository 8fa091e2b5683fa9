#pragma once

#include "core/decimation.hpp"

namespace phaseline {

/// The same odd number of taps along both axes, for frames like one, which are mirrored about their edges.
class SeparableFilter {
 public:
  SeparableFilter(Backend& queue, std::vector<double> weights, const Image& like);
  /// Normalised, and cut off at 3σ.
  static SeparableFilter gaussian(Backend& queue, double sigma, const Image& like);

  /// `out` must not be `in`.
  void run(const Image& in, const Image& out) const;

 private:
  template <int Reach>
  [[nodiscard]] bool run_in_strips(const Image& in, const Image& out) const;

  Backend* queue_;
  std::vector<double> weights_;
  Taps taps_;
  Image between_;
};

}  // namespace phaseline
