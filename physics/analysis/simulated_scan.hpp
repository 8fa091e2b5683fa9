// Simulated frames that are kept in memory, to be retrieved in many ways.
#pragma once

#include "physics/retrieval/retriever.hpp"
#include "physics/simulation/simulate.hpp"
#include "physics/tomography/tomography.hpp"

namespace phaseline {

/// The seed of the noise, or none for the mean.
using NoiseSeed = std::optional<std::uint64_t>;

struct Repeats {
  /// One for each seed, on the host.
  std::vector<Scan> scans;
  /// Of the first projection, on the back end: a frame for each of the sample's materials.
  Image truth;
  SimulationReport report;
};

/// The first `projections` with the flats and darks. The waves are propagated once for all seeds, so they
/// share the plan's wobble and drift.
Repeats simulate_repeats(Backend& backend, const SimulationPlan& plan, int projections,
                         const std::vector<NoiseSeed>& seeds, const Observer* observer);

/// One scan for each distance of a retrieval.
class SimulatedScan {
 public:
  SimulatedScan(Backend& backend, std::vector<Scan> scans) : backend_(&backend), scans_(std::move(scans)) {}

  /// These are on the back end. The first projection as it was recorded:
  const Image& radiograph(int input);
  /// The first projection, retrieved. It lasts until the next call.
  const Image& retrieved(const Retrieval& retrieval, Observer* observer);
  /// The tomography must name one row, and its axis.
  Image slice(const Retrieval& retrieval, const Tomography& tomography, Observer* observer);

  /// Of the last of those.
  [[nodiscard]] const kernels::Tally& tally() const { return tally_; }
  [[nodiscard]] const std::vector<FrameReport>& reports() const { return reports_; }

 private:
  const Image& run(const RetrievalPlan& plan, const std::vector<Image>& frames, Observer* observer);

  Backend* backend_;
  std::vector<Scan> scans_;
  std::vector<Image> radiographs_;
  /// The flats are averaged again only for a retrieval that treats them differently.
  std::optional<Corrections> corrected_with_;
  std::vector<FlatField> flat_fields_;
  Image result_;
  kernels::Tally tally_;
  std::vector<FrameReport> reports_;
};

}  // namespace phaseline
