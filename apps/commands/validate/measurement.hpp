// One simulation with its noise seeds and its ground truth, against which any number of recipes are measured.
#pragma once

#include "apps/commands/validate/outcome.hpp"
#include "apps/settings/experiment_file.hpp"
#include "physics/analysis/feature.hpp"
#include "physics/analysis/simulated_scan.hpp"

namespace phaseline::app {

/// What is made of the frames.
struct Recipe {
  Retrieval retrieval;
  /// For a slice. Its rows are those that the experiment asks for, if it does.
  std::optional<Tomography> tomography;
  /// The materials whose thicknesses add up to the truth of a projection.
  Words truth;
  double own_delta_beta = 0;
};

/// The places in the sample of the bodies with that name. Throws InputError if there are none.
std::vector<int> bodies_named(const Experiment& experiment, const std::string& name);

class Measurement {
 public:
  /// Of a scan, it simulates the slice's rows and `margin` more to each side. The validation must outlive it.
  Measurement(Backend& backend, ExperimentFile file, const Validation& validation, const Recipe& recipe,
              int margin, Observer* observer);

  /// `scenes` is the number in the report. With a `lender`, what no recipe changes is shown as in that scene.
  Outcome run(const Recipe& recipe, int scenes, std::optional<int> lender, const RunOptions& options);
  /// The result of the first seed, and the truth, on the host.
  std::array<Image, 2> images(const Recipe& recipe);

 private:
  void choose_rows(const SimulationPlan& plan, const Recipe& recipe, int margin);
  void simulate(ExperimentFile file, const Recipe& recipe, Observer* observer);
  void take_truth(const SimulationPlan& plan, const Image& layers, const Words& materials);
  void find_feature(const SimulationPlan& plan);
  void measure_exposure(const std::vector<SimulationPlan>& plans);

  /// On the back end, until the next call for that scan.
  Image image_of(SimulatedScan& scan, const Recipe& recipe, Observer* observer);
  void measure_feature(const Recipe& recipe, const std::vector<Image>& noisy, const Image& background,
                       Outcome& outcome, Observer* observer);
  [[nodiscard]] double ring_correlation(const std::vector<Image>& noisy, const Image& background) const;
  [[nodiscard]] Scene draw(const Recipe& recipe, const Image& result, const Image& background, int scenes,
                           std::optional<int> lender);

  Backend* backend_;
  const Validation* validation_;
  Lengths pixel_;
  /// The rows that are simulated, and within them how to make the slice.
  Rows band_;
  Tomography slicing_;

  bool is_noisy_;
  std::vector<SimulatedScan> seeds_;
  /// For a feature, with no noise: the sample, and in projection the same with the feature made of what is
  /// around it.
  std::optional<SimulatedScan> mean_;
  std::optional<SimulatedScan> without_feature_;
  Image truth_;
  std::optional<GroundTruth> yardstick_;
  std::optional<FeatureMeter> feature_;
  /// The pixels whose noise is that of the feature.
  PixelMask alike_;
  /// What no recipe changes: the dose, and advice on what the simulation could not model.
  Outcome common_;
};

}  // namespace phaseline::app
