// An experiment with its sweep and its search: what each point simulates and retrieves.
#pragma once

#include "apps/commands/validate/measurement.hpp"

namespace phaseline::app {

/// Gives the experiment the photons that a dose allows: through the exposure if its source has a flux of its
/// own.
void spend_dose(Node& document, AbsorbedDose dose);

class Study {
 public:
  /// Reads and checks every point of the sweep, and both ends of what is searched.
  Study(Node document, Precision precision);
  /// The same for a document with no section `validation`.
  Study(Node document, Validation validation, Precision precision);
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;
  ~Study() = default;

  [[nodiscard]] const Validation& validation() const { return validation_; }
  [[nodiscard]] const Sweep& sweep() const { return validation_.sweep; }
  [[nodiscard]] const std::vector<Path>& files() const { return files_; }
  /// How many points there may come to be.
  [[nodiscard]] int most_points() const;

  /// Adds the points of one step of the search.
  void add_step(const std::vector<double>& shares);
  void forget_steps();
  /// The points from that one on, with those of one simulation together.
  [[nodiscard]] std::vector<int> running_order(int first = 0) const;

  /// The experiment with a point's values, the photons that the dose allows, and nothing to vary.
  [[nodiscard]] Node document_at(int point) const;
  [[nodiscard]] const Recipe& recipe_at(int point) const { return recipes_[point]; }

  /// It simulates only if the last point needed another simulation.
  Outcome run(Backend& backend, int point, const RunOptions& options);
  /// The result of the first seed and the truth, on the host.
  std::array<Image, 2> images_at(Backend& backend, int point);
  /// The same point with the detector against the sample, if that can be compared with it.
  std::optional<Outcome> run_in_contact(Backend& backend, int point, const RunOptions& options);
  [[nodiscard]] int simulations() const { return simulations_; }

 private:
  void read_points();
  [[nodiscard]] Recipe read_recipe(const Field& root, const Experiment& experiment,
                                   const RetrievalDefaults& defaults, int point);
  /// With the point's values that bear on the frames.
  [[nodiscard]] Node simulation_document(int point) const;
  /// The same with its dose.
  [[nodiscard]] Node exposed_document(int point) const;
  void apply_processing(const Field& root, const Experiment& experiment, int point) const;
  void load(Backend& backend, int point, Observer* observer);

  Node document_;
  Validation validation_;
  Precision precision_;
  std::vector<Recipe> recipes_;
  std::vector<Path> files_;
  std::optional<Measurement> loaded_;
  /// All that it depends on.
  Words loaded_key_;
  int simulations_ = 0;
};

}  // namespace phaseline::app
