// From bodies to the pixels behind gratings that the grid does not resolve.
#pragma once

#include "core/decimation.hpp"
#include "physics/simulation/thickness_maps.hpp"

namespace phaseline {

/// It keeps the harmonics of each pixel's stepping curve, so that all steps share one look at the sample.
class OrderImager {
 public:
  /// The plan must have orders, and outlive it.
  OrderImager(Backend& queue, const SimulationPlan& plan, Timings* timings, const Observer* observer);

  /// Writes or adds a tile's share of the harmonics.
  void expose(const Moment& moment, double weight, bool add);
  /// Their sum with the stepped optic at that place, relative to a beam with no optics.
  void read(Lengths step, const Image& signal);
  /// The sample's layers on the whole grid.
  Image truth(const Moment& moment);
  /// The signal of a photon behind the gratings, over that of one before them.
  [[nodiscard]] double relative_quantum() const { return relative_quantum_; }

 private:
  /// With the tables of kernels::WeighGradients and kernels::SumOverSpectrum.
  struct Term {
    PlaneVector frequency;
    PlaneVector source_offset;
    int harmonic;
    Image levers;
    Image amplitudes;
    Image interactions;
  };

  void add_term(const OrderTerm& term, const std::vector<std::complex<double>>& amplitudes);
  [[nodiscard]] Image upload_reals(const std::vector<double>& values) const;
  [[nodiscard]] Image deflection_weights() const;
  void form(const Term& term, const Moment& moment);

  Backend* queue_;
  const SimulationPlan* plan_;
  Timings* timings_;
  const Observer* observer_;
  Precision precision_;
  ThicknessMaps maps_;
  /// Of each layer, scaled and in metres.
  std::vector<double> depths_;
  std::vector<Term> terms_;
  /// OrderTerm::stepping of each harmonic.
  std::vector<PlaneVector> steppings_;
  double relative_quantum_ = 1;
  Image deflection_weights_;
  std::optional<Decimator> source_blur_;
  Decimator to_pixels_;

  Image profiles_;
  Image slopes_;
  Image deflection_;
  Image envelope_;
  Image landed_;
  Image tile_;
  Image harmonics_;
  Image factors_;
};

}  // namespace phaseline
