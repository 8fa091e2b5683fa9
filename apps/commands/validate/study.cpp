#include "apps/commands/validate/study.hpp"

#include <numeric>

#include "apps/report/report.hpp"
#include "apps/scans/retrieval_data.hpp"
#include "core/operations.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::app {
namespace {

void summarise(const std::vector<Metrics>& runs, Outcome& outcome) {
  const auto count = static_cast<double>(runs.size());
  for (const MetricInfo& info : metric_infos) {
    double& mean = outcome.mean.*info.value;
    double squares = 0;
    for (const Metrics& run : runs) mean += run.*info.value / count;
    for (const Metrics& run : runs) squares += std::pow(run.*info.value - mean, 2);
    outcome.spread.*info.value = std::sqrt(squares / std::max(count - 1, 1.0));
  }
}

}  // namespace

std::string Outcome::to_text() const {
  Words numbers{concat(seeds), format_exact(dose_gy), format_exact(delta_beta), format_exact(own_delta_beta)};
  for (const MetricInfo& info : metric_infos)
    numbers.insert(numbers.end(), {format_exact(mean.*info.value), format_exact(spread.*info.value)});
  return concat(join(numbers, " "), "\n", join(warnings, "\t"), "\n", scene);
}

Outcome Outcome::from_text(const std::string& text) {
  const Words lines = split(text, '\n');
  const Words numbers = split(lines[0], ' ');
  if (lines.size() != 3 || numbers.size() != 4 + 2 * metric_infos.size())
    throw InputError("the record of a point is damaged; --overwrite without --resume starts again");
  auto next = [&numbers, index = 0]() mutable { return to_number(numbers[index++]).value_or(unknown); };
  Outcome outcome{.seeds = static_cast<int>(next()),
                  .dose_gy = next(),
                  .delta_beta = next(),
                  .own_delta_beta = next(),
                  .warnings = lines[1].empty() ? Words{} : split(lines[1], '\t'),
                  .scene = lines[2]};
  for (const MetricInfo& info : metric_infos) {
    outcome.mean.*info.value = next();
    outcome.spread.*info.value = next();
  }
  return outcome;
}

Study::Study(Node document, Precision precision) : document_(std::move(document)), precision_(precision) {
  check_top_level(Field(document_));
  validation_ = validation_section().read(Field(document_)["validation"]);
  document_.erase("validation");
  points_.resize(sweep().points());
  int first = -1;
  Node simulated;
  ExperimentFile file;
  RetrievalDefaults defaults;
  for (const int point : running_order()) {
    try {
      if (sweep().first_of_simulation(point) != first) {
        first = sweep().first_of_simulation(point);
        simulated = simulation_document(point);
        file = read_experiment(Field(simulated));
        defaults = read_outline(Field(simulated)).defaults;
        defaults.is_swept = true;
        files_.insert(files_.end(), file.files.begin(), file.files.end());
      }
      points_[point] = read_point(Field(simulated), file.experiment, defaults, point);
    } catch (const InputError& error) {
      throw InputError(error.what(), point == 0 ? "" : " (at " + sweep().describe(point) + ")");
    }
  }
  std::ranges::sort(files_);
  files_.erase(std::unique(files_.begin(), files_.end()), files_.end());
}

std::vector<int> Study::running_order() const {
  std::vector<int> order(sweep().points());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int point) { return sweep().first_of_simulation(point); });
  return order;
}

std::vector<Node> Study::values_at(int point, bool of_retrieval) const {
  std::vector<Node> values;
  const std::vector<int> at = sweep().coordinates(point);
  for (std::size_t i = 0; i < at.size(); ++i) {
    const Axis& axis = sweep().axes[i];
    if (axis.is_retrieval() != of_retrieval) continue;
    values.emplace_back(axis.values[at[i]]).key =
        of_retrieval ? axis.key.substr(axis.key.find('.') + 1) : axis.key;
  }
  return values;
}

Node Study::simulation_document(int point) const {
  Node root = document_;
  for (const Node& value : values_at(point, false)) assign(root, value);
  return root;
}

void Study::apply_retrieval(Node& settings, int point) const {
  Node swept;
  for (const Node& value : values_at(point, true)) swept.put(value);
  overlay_holding_beta(settings, swept);
  check_retrieval_keys(Field(settings));
}

Study::Point Study::read_point(const Field& root, const Experiment& experiment,
                               const RetrievalDefaults& defaults, int point) {
  Node copy;
  copy.put(root["materials"].node());
  apply_retrieval(copy.put(root["retrieval"].node()), point);
  const Field settings = Field(copy)["retrieval"];
  const RetrievalSettings read = read_retrieval(settings, defaults);
  files_.insert(files_.end(), read.files.begin(), read.files.end());
  Point result{read.retrieval, validation_.truth};
  Retrieval& retrieval = result.retrieval;
  retrieval.quantity = Quantity::thickness;
  retrieval.region.reset();
  retrieval.precision = precision_;
  validate(retrieval, experiment.detector.extent);
  require_one_for_one(retrieval, "validate");

  const Words& known = defaults.sample_materials;
  const std::string named = settings["material"].node().text;
  require(!known.empty(), "the sample is empty, so there is no thickness to compare with");
  if (result.truth.empty()) result.truth = {known.size() == 1 ? known[0] : named};
  for (const std::string& name : result.truth) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError("validation.truth must say which of the sample's materials (", join(known, ", "),
                     ") to compare with", name.empty() ? "" : ", and " + quote(name) + " is not one");
  }
  const std::string& own_name = std::ranges::count(known, named) > 0 ? named : result.truth[0];
  const auto own = std::ranges::find(experiment.materials, own_name, &NamedMaterial::name);
  OpticalConstants constants{};
  if (own != experiment.materials.end())
    constants = effective_beam(defaults.spectrum, own->material).constants;
  result.own_delta_beta = constants.delta / constants.beta;
  return result;
}

Node Study::document_at(int point) const {
  Node root = simulation_document(point);
  apply_retrieval(Field(root)["retrieval"].node(), point);
  static_cast<void>(read_experiment(Field(root)));
  make_portable(Field(root));
  return root;
}

void Study::load(Backend& backend, int point) {
  if (loaded_.first_point == sweep().first_of_simulation(point) && loaded_.truth == points_[point].truth)
    return;
  loaded_ = {sweep().first_of_simulation(point), points_[point].truth};
  ++simulations_;
  Node root = simulation_document(point);
  ExperimentFile file = read_experiment(Field(root));
  Experiment& experiment = file.experiment;
  experiment.numerics.precision = precision_;
  const bool noisy = experiment.counts() && experiment.detector.noise;
  const int seeds = noisy ? validation_.seeds.value_or(3) : 1;
  for (int seed = 0; seed < seeds; ++seed, ++experiment.numerics.seed) {
    std::vector<SimulatedProjection> trials;
    loaded_.dose_gy = 0;
    for (const SimulationPlan& plan : make_plans(file, simulation_memory(backend))) {
      trials.emplace_back(backend, plan, loaded_.truth);
      loaded_.dose_gy += surface_dose(plan.experiment, plan.beam).value_or(Dose{unknown}).gray;
      if (seed > 0) continue;
      for (const Words& advice : {advice_on_setup(plan.experiment, plan.sampling), plan.coherence.advice()}) {
        std::ranges::copy_if(advice, std::back_inserter(loaded_.advice), [&](const std::string& text) {
          return std::ranges::count(loaded_.advice, text) == 0;
        });
      }
    }
    loaded_.seeds.emplace_back(backend, std::move(trials));
  }
  loaded_.yardstick.emplace(backend, loaded_.seeds[0].reference(retrieval_at(point)).truth());
}

std::string Study::draw(Backend& backend, int point, const Image& thickness) const {
  const Retrieval& retrieval = retrieval_at(point);
  const SimulatedProjection& trial = loaded_.seeds[0].reference(retrieval);
  const Offset centre = loaded_.yardstick->steepest();
  const Viewport view(thickness.extent(), centre, sweep().points(), retrieval.sample_pixel_size());
  const std::vector<double> truth = view.values(backend, trial.truth());
  const std::vector<double> result = view.values(backend, thickness);
  std::vector<double> residual(result.size());
  std::ranges::transform(result, truth, residual.begin(), std::minus<>());
  const auto [least, greatest] = std::ranges::minmax(truth);
  const std::array limits{least - 0.1 * (greatest - least), greatest + 0.1 * (greatest - least)};

  // The radiograph and the truth are drawn once for all points of a simulation.
  const int first = sweep().first_of_simulation(point);
  const bool borrows = point != first && points_[first].truth == points_[point].truth;
  Scene scene;
  scene.panels = {borrows ? borrowed_panel(first)
                          : view.panel("Radiograph", "", view.values(backend, trial.radiograph())),
                  view.panel("Retrieved thickness", "µm", result, limits),
                  borrows ? borrowed_panel(first) : view.panel("Truth", "µm", truth, limits),
                  view.signed_panel("Residual", "µm", residual)};
  scene.plots = {
      view.profile("Thickness (µm)", {{"retrieved", view.row(result)}, {"truth", view.row(truth)}}),
      view.profile("Residual (µm)", {{"retrieved − truth", view.row(residual)}})};
  return scene.to_json();
}

Outcome Study::run(Backend& backend, int point, const RunOptions& options) {
  Timings* timings = options.timings;
  timed(timings, "simulate", [&] { load(backend, point); });
  const Retrieval& retrieval = retrieval_at(point);
  Outcome outcome{.seeds = static_cast<int>(loaded_.seeds.size()),
                  .dose_gy = loaded_.dose_gy,
                  .delta_beta = retrieval.delta_beta,
                  .own_delta_beta = points_[point].own_delta_beta,
                  .warnings = advice_on(retrieval)};
  if (loaded_.yardstick->is_level())
    outcome.warnings.emplace_back("the truth is the same everywhere; is the sample in the field of view?");
  std::ranges::copy(loaded_.advice, std::back_inserter(outcome.warnings));
  std::vector<Metrics> runs;
  kernels::Tally tally;
  for (SimulationRetriever& seed : loaded_.seeds) {
    Image thickness;
    timed(timings, "retrieve", [&] { thickness = seed.run(retrieval, options.observer); });
    timed(timings, "metrics", [&] { runs.push_back(loaded_.yardstick->measure(thickness)); });
    if (runs.size() == 1)
      timed(timings, "pictures", [&] { outcome.scene = draw(backend, point, thickness); });
    tally.include(seed.tally());
  }
  summarise(runs, outcome);
  for (const Words& advice : {advice_on(tally), advice_on(loaded_.seeds[0].reports())})
    std::ranges::copy(advice, std::back_inserter(outcome.warnings));
  return outcome;
}

std::array<Image, 2> Study::images_at(Backend& backend, int point) {
  load(backend, point);
  SimulationRetriever& first = loaded_.seeds[0];
  return {download(backend, first.run(retrieval_at(point))),
          download(backend, first.reference(retrieval_at(point)).truth())};
}

}  // namespace phaseline::app
