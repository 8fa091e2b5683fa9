#include "apps/commands/validate/study.hpp"

#include <numeric>

#include "apps/settings/tomography_settings.hpp"
#include "physics/analysis/search.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/sample_rays.hpp"

namespace phaseline::app {
namespace {

Validation take_validation(Node& document) {
  check_top_level(Field(document));
  Validation validation = validation_section().read(Field(document)["validation"]);
  document.erase("validation");
  return validation;
}

/// A flux cannot be read without an exposure, which a dose has yet to fix.
void stand_in_for_exposure(Node& document) {
  Node* source = document.find("source");
  if (source != nullptr && source->find("flux") != nullptr)
    Field(document)["detector"]["exposure"].set("1 s");
}

/// The rows to each side of a slice's that bear on it.
int rows_reached(const Retrieval& retrieval) {
  constexpr int all = 1 << 20;
  const RetrievalMethod& method = definition_of(retrieval.method);
  const bool has_images = !retrieval.corrections.mask.empty() ||
                          (retrieval.host && retrieval.host->total_thickness_um.size() > 1);
  if (method.differential != nullptr && !has_images && !retrieval.corrections.empty_beam &&
      retrieval.pattern.open_beam.empty())
    return retrieval.method == Method::edge_illumination
               ? 2
               : 32;  // Their windows, or the cells that tell the steps.
  if (!method.is_local || has_images || retrieval.padded_size || retrieval.corrections.empty_beam) return all;
  // Half of the reach is five decay lengths, beyond which lies less than 1% of a filter's weight.
  const double reach = method.reach(retrieval, retrieval.sample_pixel_size().y) / 2 +
                       (retrieval.unsharp ? 4 * retrieval.unsharp->sigma_px : 0);
  return static_cast<int>(std::ceil(std::clamp<double>(reach, 2, all)));
}

void check_objective(const Validation& validation, const Experiment& experiment) {
  require(!validation.in_slices || (experiment.scan.turns() && experiment.scan.views() > 1),
          "'in: slices' needs a scan that turns, such as 'scan: {type: tomography, projections: 400}'");
  require(validation.objective != Objective::cnr ||
              ((validation.dose || experiment.counts()) && experiment.detector.noise),
          "the objective cnr needs noise: give validation.dose or detector.photons");
  if (!validation.feature) return;
  static_cast<void>(bodies_named(experiment, validation.feature->body));
  static_cast<void>(bodies_named(experiment, validation.feature->against));
}

}  // namespace

void spend_dose(Node& document, AbsorbedDose dose) {
  stand_in_for_exposure(document);
  Node copy = document;
  const bool has_flux = read_experiment(Field(copy)).experiment.source.absolute;
  copy = document;
  const std::string key = has_flux ? "exposure" : "photons";
  const std::string unit = has_flux ? " s" : "";
  const auto set_to = [&](const Field& root, double amount) {
    root["detector"].node().erase("photons");
    root["detector"][key].set(format_number(amount, 6) + unit);
  };
  set_to(Field(copy), 1);
  const ExperimentFile file = read_experiment(Field(copy));
  double gray = 0;
  for (std::size_t i = 0; i < file.distances.size(); ++i) {
    const Experiment experiment = at_distance(file, i);
    gray += mean_dose(experiment, Beam(experiment)).value_or(0);
  }
  require(gray > 0, "validation.dose needs a sample in the field of view that absorbs, and is no gas");
  set_to(Field(document), in(dose, units::gray) / gray);
}

Study::Study(Node document, Precision precision)
    : document_(std::move(document)), validation_(take_validation(document_)), precision_(precision) {
  if (sweep().searched.empty()) {
    read_points();
    return;
  }
  for (const double end : {0, 1}) add_step(std::vector(sweep().searched.size(), end));
  forget_steps();
}

void Study::forget_steps() {
  validation_.sweep.axes[0] = {sweep().axes[0].key};
  recipes_.clear();
}

Study::Study(Node document, Validation validation, Precision precision)
    : document_(std::move(document)), validation_(std::move(validation)), precision_(precision) {
  read_points();
}

int Study::most_points() const {
  const auto dimensions = static_cast<int>(sweep().searched.size());
  return sweep().points_in_a_step() * (dimensions > 0 ? most_search_steps(dimensions) : 1);
}

void Study::add_step(const std::vector<double>& shares) {
  validation_.sweep.add_step(shares);
  read_points();
}

void Study::read_points() {
  const std::vector<int> unread = running_order(static_cast<int>(recipes_.size()));
  recipes_.resize(sweep().points());
  int first = -1;
  Node simulated;
  ExperimentFile file;
  RetrievalDefaults defaults;
  for (const int point : unread) {
    try {
      if (sweep().first_of_simulation(point) != first) {
        first = sweep().first_of_simulation(point);
        simulated = simulation_document(point);
        file = read_experiment(Field(simulated));
        check_objective(validation_, file.experiment);
        defaults = read_outline(Field(simulated)).defaults;
        defaults.is_swept = true;
        files_.insert(files_.end(), file.files.begin(), file.files.end());
      }
      recipes_[point] = read_recipe(Field(simulated), file.experiment, defaults, point);
    } catch (const InputError& error) {
      throw InputError(error.what(), point == 0 ? "" : " (at " + sweep().describe(point) + ")");
    }
  }
  std::ranges::sort(files_);
  files_.erase(std::unique(files_.begin(), files_.end()), files_.end());
}

std::vector<int> Study::running_order(int first) const {
  std::vector<int> order(sweep().points() - first);
  std::iota(order.begin(), order.end(), first);
  std::ranges::stable_sort(order, {}, [&](int point) { return sweep().first_of_simulation(point); });
  return order;
}

Node Study::simulation_document(int point) const {
  Node root = document_;
  for (const Node& value : sweep().values_at(point)) {
    if (!is_processing(value.key)) assign(root, value);
  }
  if (validation_.dose) stand_in_for_exposure(root);
  return root;
}

Node Study::exposed_document(int point) const {
  Node root = simulation_document(point);
  if (validation_.dose) spend_dose(root, *validation_.dose);
  return root;
}

void Study::apply_processing(const Field& root, const Experiment& experiment, int point) const {
  const Field settings = root["retrieval"];
  Node swept;
  for (Node value : sweep().values_at(point)) {
    if (value.key.starts_with("reconstruction.")) assign(root.node(), value);
    if (!value.key.starts_with("retrieval.")) continue;
    value.key = value.key.substr(value.key.find('.') + 1);
    swept.put(value);
  }
  overlay_holding_beta(settings.node(), swept);
  check_retrieval_keys(settings);
  if (!validation_.feature || settings["material"] || settings["delta"] || settings["beta"]) return;
  const Body& body = experiment.sample[bodies_named(experiment, validation_.feature->body)[0]];
  settings["material"].set(experiment.materials[body.material].name);
}

Recipe Study::read_recipe(const Field& root, const Experiment& experiment, const RetrievalDefaults& defaults,
                          int point) {
  Node copy;
  for (const char* section : {"materials", "retrieval", "reconstruction"}) copy.put(root[section].node());
  apply_processing(Field(copy), experiment, point);
  const Field settings = Field(copy)["retrieval"];
  const RetrievalSettings read = read_retrieval(settings, defaults);
  files_.insert(files_.end(), read.files.begin(), read.files.end());
  Recipe recipe{read.retrieval, {}, validation_.truth};
  Retrieval& retrieval = recipe.retrieval;
  const bool takes_attenuation = validation_.in_slices && !is_differential(retrieval.method);
  retrieval.quantity = takes_attenuation ? Quantity::attenuation : Quantity::thickness;
  retrieval.region.reset();
  retrieval.precision = precision_;
  validate(retrieval, experiment.detector.extent);
  require_one_output(retrieval, "validate");
  require(definition_of(retrieval.method).group(retrieval) == experiment.scan.steps(), "the scan has ",
          counted(experiment.scan.steps(), "step"), ", which the method ", name_of(retrieval.method),
          " does not take at a time");
  if (validation_.in_slices) {
    recipe.tomography = read_tomography(Field(copy)["reconstruction"], experiment.detector.extent,
                                        experiment.scan.projections, read.spectrum)
                            .tomography;
  }

  const Words& known = defaults.sample_materials;
  const std::string named = settings["material"].node().text;
  require(!known.empty(), "the sample is empty, so there is no thickness to compare with");
  if (recipe.truth.empty()) recipe.truth = {known.size() == 1 ? known[0] : named};
  if (validation_.in_slices) recipe.truth = known;
  if (validation_.feature && validation_.truth.empty() && std::ranges::count(known, recipe.truth[0]) == 0)
    recipe.truth = known;
  for (const std::string& name : recipe.truth) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError("validation.truth must say which of the sample's materials (", join(known, ", "),
                     ") to compare with", name.empty() ? "" : ", and " + quote(name) + " is not one");
  }
  const std::string& own_name = std::ranges::count(known, named) > 0 ? named : recipe.truth[0];
  const auto own = std::ranges::find(experiment.materials, own_name, &NamedMaterial::name);
  OpticalConstants constants{};
  if (own != experiment.materials.end())
    constants = effective_beam(defaults.spectrum, own->material).constants;
  recipe.own_delta_beta = constants.delta / constants.beta;
  return recipe;
}

Node Study::document_at(int point) const {
  Node root = exposed_document(point);
  Node copy = root;
  apply_processing(Field(root), read_experiment(Field(copy)).experiment, point);
  static_cast<void>(read_experiment(Field(root)));
  make_portable(Field(root));
  return root;
}

void Study::load(Backend& backend, int point, Observer* observer) {
  const Recipe& recipe = recipes_[point];
  int margin = 0;
  for (int other = 0; other < sweep().points() && validation_.in_slices; ++other) {
    if (sweep().first_of_simulation(other) == sweep().first_of_simulation(point))
      margin = std::max(margin, rows_reached(recipes_[other].retrieval));
  }
  Words key = recipe.truth;
  key.push_back(concat(margin));
  for (const Node& value : sweep().values_at(point))
    key.push_back(is_processing(value.key) ? "" : on_one_line(value));
  if (loaded_ && loaded_key_ == key) return;
  loaded_.reset();
  loaded_key_ = key;
  ++simulations_;
  Node root = exposed_document(point);
  ExperimentFile file = read_experiment(Field(root));
  file.experiment.numerics.precision = precision_;
  loaded_.emplace(backend, std::move(file), validation_, recipe, margin, observer);
}

Outcome Study::run(Backend& backend, int point, const RunOptions& options) {
  timed(options.timings, "simulate", [&] { load(backend, point, options.observer); });
  const int first = sweep().first_of_simulation(point);
  const bool borrows = point != first && recipes_[first].truth == recipes_[point].truth;
  return loaded_->run(recipes_[point], most_points(), borrows ? std::optional(first) : std::nullopt, options);
}

std::array<Image, 2> Study::images_at(Backend& backend, int point) {
  load(backend, point, nullptr);
  return loaded_->images(recipes_[point]);
}

std::optional<Outcome> Study::run_in_contact(Backend& backend, int point, const RunOptions& options) {
  // In a cone that magnifies more, the contact image would have other pixels.
  constexpr double most_magnification = 1.1;
  const Retrieval& retrieval = recipes_[point].retrieval;
  const Geometry& geometry = retrieval.geometries[0];
  Node document = document_at(point);
  const Field root(document);
  if (!definition_of(retrieval.method).is_local || geometry.magnification() > most_magnification ||
      root["optics"])
    return std::nullopt;
  root["detector"]["distance"].clear();
  root["detector"]["distance"].set("0 m");
  root["retrieval"].node().erase("distance");
  Validation single = validation_;
  single.sweep = {};
  loaded_.reset();
  ++simulations_;
  return Study(std::move(document), single, precision_).run(backend, 0, options);
}

}  // namespace phaseline::app
