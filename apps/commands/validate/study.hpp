// An experiment with its sweep: what each point simulates and retrieves, and how that turns out.
#pragma once

#include "apps/jobs/summary.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/sweep.hpp"
#include "physics/analysis/simulated_projection.hpp"

namespace phaseline::app {

struct MetricInfo {
  const char* key;
  const char* label;
  double Metrics::*value;
};

inline constexpr std::array<MetricInfo, 6> metric_infos{
    {{"rmse_um", "RMS error (µm)", &Metrics::rmse_um},
     {"bias_um", "Bias (µm)", &Metrics::bias_um},
     {"ssim", "SSIM", &Metrics::ssim},
     {"edge_width_px", "Edge width (px)", &Metrics::edge_width_px},
     {"fringe", "Leftover fringe", &Metrics::fringe},
     {"cnr", "Contrast to noise", &Metrics::cnr}}};

struct Outcome {
  /// Over the noise seeds. The spread is the sample's standard deviation, and zero for one seed.
  Metrics mean{};
  Metrics spread{};
  int seeds = 1;
  /// NaN if it is unknown.
  double dose_gy = 0;
  double delta_beta = 0;
  double own_delta_beta = 0;
  Words warnings;
  /// The report's pictures of the first seed.
  std::string scene;

  /// As a note in an unfinished output.
  [[nodiscard]] std::string to_text() const;
  static Outcome from_text(const std::string& text);
};

class Study {
 public:
  /// Reads and checks every point.
  Study(Node document, Precision precision);

  [[nodiscard]] const Sweep& sweep() const { return validation_.sweep; }
  [[nodiscard]] const std::vector<Path>& files() const { return files_; }
  /// The points, with those of one simulation together.
  [[nodiscard]] std::vector<int> running_order() const;
  /// The experiment with a point's values and no sweep.
  [[nodiscard]] Node document_at(int point) const;
  [[nodiscard]] const Retrieval& retrieval_at(int point) const { return points_[point].retrieval; }

  /// It simulates only if the last point needed another simulation.
  Outcome run(Backend& backend, int point, const RunOptions& options);
  /// The thickness and the truth of the first seed, on the host.
  std::array<Image, 2> images_at(Backend& backend, int point);
  [[nodiscard]] int simulations() const { return simulations_; }

 private:
  struct Point {
    Retrieval retrieval;
    Words truth;
    double own_delta_beta = 0;
  };

  /// The simulation that is on the back end.
  struct Loaded {
    int first_point = -1;
    Words truth;
    std::vector<SimulationRetriever> seeds;
    std::optional<GroundTruth> yardstick;
    double dose_gy = 0;
    /// On what the simulation could not model.
    Words advice = {};
  };

  /// Each with its key, which for the retrieval is within its section.
  [[nodiscard]] std::vector<Node> values_at(int point, bool of_retrieval) const;
  [[nodiscard]] Node simulation_document(int point) const;
  void apply_retrieval(Node& settings, int point) const;
  [[nodiscard]] Point read_point(const Field& root, const Experiment& experiment,
                                 const RetrievalDefaults& defaults, int point);
  void load(Backend& backend, int point);
  [[nodiscard]] std::string draw(Backend& backend, int point, const Image& thickness) const;

  Node document_;
  Validation validation_;
  Precision precision_;
  std::vector<Point> points_;
  std::vector<Path> files_;
  Loaded loaded_;
  int simulations_ = 0;
};

struct Verdict {
  int best = 0;
  /// Its lines lead the report too.
  Summary summary;
  Words warnings;
};

Verdict judge(const Sweep& sweep, const std::vector<Outcome>& outcomes);

/// A row for each point: the swept values, then the numbers of an Outcome.
Json to_rows(const Sweep& sweep, const std::vector<Outcome>& outcomes);
std::string to_csv(const Sweep& sweep, const std::vector<Outcome>& outcomes);
/// So that a summary is the same whether it comes from these or from the table.
void round_as_tabulated(std::vector<Outcome>& outcomes);
/// The numbers again, with no warnings or scenes.
std::vector<Outcome> read_outcomes(const Path& csv, const Sweep& sweep);

}  // namespace phaseline::app
