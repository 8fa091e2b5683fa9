// One simulated projection with its ground truth, kept on the back end to be retrieved in many ways.
#pragma once

#include "physics/analysis/metrics.hpp"
#include "physics/retrieval/retriever.hpp"
#include "physics/simulation/simulator.hpp"

namespace phaseline {

class SimulatedProjection {
 public:
  /// Simulates the first projection, and the flats and darks. The truth is the sum over the named materials.
  SimulatedProjection(Backend& backend, const SimulationPlan& plan,
                      const std::vector<std::string>& truth_materials);

  [[nodiscard]] const Image& radiograph() const { return radiograph_; }
  [[nodiscard]] const Image& truth() const { return truth_; }
  [[nodiscard]] const Scan& scan() const { return scan_; }

 private:
  Image radiograph_;
  Image truth_;
  Scan scan_;
};

/// Retrieves thickness from simulated projections: one for each distance of the retrieval.
class SimulationRetriever {
 public:
  SimulationRetriever(Backend& backend, std::vector<SimulatedProjection> projections);

  /// The one that the output is aligned with.
  [[nodiscard]] const SimulatedProjection& reference(const Retrieval& retrieval) const {
    return projections_[retrieval.reference_input()];
  }
  /// The result is on the back end, until the next call.
  const Image& run(const Retrieval& retrieval, Observer* observer = nullptr);
  [[nodiscard]] const kernels::Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<FrameReport>& reports() const { return reports_; }

 private:
  Backend* backend_;
  std::vector<SimulatedProjection> projections_;
  /// The flats are averaged again only for a retrieval that treats them differently.
  std::optional<Corrections> corrected_with_;
  std::vector<FlatField> flat_fields_;
  Image thickness_;
  kernels::Tally tally_;
  std::vector<FrameReport> reports_;
};

struct Convergence {
  Extent supersampling;
  /// The change on a grid twice as fine, as a share of the empty beam.
  double rms = 0;
  double largest = 0;
};

/// Repeats the first projection, without noise, with twice the supersampling.
Convergence measure_convergence(Backend& backend, const SimulationPlan& plan);

}  // namespace phaseline
