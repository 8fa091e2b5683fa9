// The intensity behind gratings as a sum of their diffraction orders, with no grid.
//
// The mutual intensity is carried through the gratings as an ambiguity function (Guigay, Optik 49, 121
// (1977)). A term takes one order nⱼ of each grating, and has the frequency Q = Σ nⱼqⱼ at the detector; only
// those that a pixel passes are kept. At the depth ζ it stems from pairs of rays a shear -λΛ(ζ) apart, where
// the lever is
//
//   Λ(ζ) = Σ nⱼqⱼ (ζ_detector - max(ζⱼ, ζ)).
//
// So the source weighs it by its coherence at that shear, each grating by a Fourier coefficient, and a sample
// that turns rays by α by exp(-2πi Λ·α). Only that last step is approximate.
#pragma once

#include "physics/simulation/gratings/gratings.hpp"

namespace phaseline {

struct OrderTerm {
  /// One for each grating.
  std::vector<Order> orders;
  /// Q, in cycles a metre.
  PlaneVector frequency = {};
  /// A step s of the stepped optic, in metres, multiplies it by exp(-2πi stepping·s).
  PlaneVector stepping = {};
  std::complex<double> coherence = 1;
};

class Orders {
 public:
  explicit Orders(const Experiment& experiment);

  [[nodiscard]] const std::vector<RegularGrating>& gratings() const { return optics_.gratings; }
  /// The mean, and then from the strongest down those that show. Each of those stands for its conjugate too.
  [[nodiscard]] const std::vector<OrderTerm>& terms() const { return terms_; }
  [[nodiscard]] OrderTerm term_of(std::vector<Order> orders) const;

  /// Of each term, as a share of the beam without gratings and windows.
  [[nodiscard]] std::vector<std::complex<double>> amplitudes(std::span<const OrderTerm> terms,
                                                             Energy energy) const;
  /// Λ at a scaled depth in metres.
  [[nodiscard]] PlaneVector lever(const OrderTerm& term, double depth) const;
  /// What a pixel and its blur leave of a term.
  [[nodiscard]] double detector_response(const OrderTerm& term) const;
  [[nodiscard]] PlaneVector cycles_per_pixel(const OrderTerm& term) const;
  /// For reduce_spectrum(): the strongest terms, in the empty beam and behind a prism.
  [[nodiscard]] Probes probes() const;

 private:
  [[nodiscard]] std::complex<double> coherence_at(PlaneVector lever) const;
  [[nodiscard]] double greatest_response(PlaneVector frequency) const;
  void find_terms();
  void add_candidates(std::vector<Order>& orders, PlaneVector frequency, double bound, int highest);

  SortedOptics optics_;
  Source source_;
  Spectrum spectrum_;
  double detector_depth_;
  /// In metres at the sample: a pixel, and the standard deviation of its blur.
  PlaneVector pixel_;
  PlaneVector blur_;
  std::vector<OrderTerm> terms_;
};

}  // namespace phaseline
