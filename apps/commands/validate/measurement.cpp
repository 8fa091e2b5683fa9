#include "apps/commands/validate/measurement.hpp"

#include "core/operations.hpp"

#include "physics/analysis/ring_correlation.hpp"
#include "physics/analysis/scan_geometry.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/sample_rays.hpp"
#include "physics/simulation/simulate.hpp"
#include "physics/simulation/slicer.hpp"

namespace phaseline::app {
namespace {

void add_once(Words& all, const Words& more) {
  std::ranges::copy_if(more, std::back_inserter(all),
                       [&](const std::string& text) { return std::ranges::count(all, text) == 0; });
}

/// The same sample, with the feature's bodies and then those around it in two further materials.
Experiment with_feature_apart(Experiment experiment, const Feature& feature) {
  const auto own = static_cast<int>(experiment.materials.size());
  for (const std::string& name : {feature.body, feature.against}) {
    const Material material =
        experiment.materials[experiment.sample[bodies_named(experiment, name)[0]].material].material;
    experiment.materials.push_back({name, material});
  }
  // The feature comes last, since it may be a member of the other's group.
  for (const int body : bodies_named(experiment, feature.against)) experiment.sample[body].material = own + 1;
  for (const int body : bodies_named(experiment, feature.body)) experiment.sample[body].material = own;
  return experiment;
}

/// A Slicer's rows run along z, and those of a reconstruction against it.
PixelMap as_reconstructed(const Image& slice) { return to_map(slice).rowwise().reverse(); }

FeatureMeter meter_in_projection(const Experiment& experiment, const Feature& feature) {
  const Image thickness = thickness_in_pixels(with_feature_apart(experiment, feature));
  return {to_map(thickness.frame(thickness.frames() - 2)), to_map(thickness.frame(thickness.frames() - 1)),
          true};
}

FeatureMeter meter_in_slice(Backend& backend, const SimulationPlan& plan, const Feature& feature, int row,
                            int size) {
  const SimulationPlan apart(with_feature_apart(plan.experiment, feature), simulation_memory(backend));
  const Image shares = Image::from(Slicer(backend, apart, size).shares(row), {size, size});
  const auto map_of_material = [&](std::ptrdiff_t material) -> PixelMap {
    const auto layer = std::ranges::find(apart.layer_materials, material) - apart.layer_materials.begin();
    return layer < apart.truth_layers ? as_reconstructed(shares.frame(static_cast<int>(layer)))
                                      : PixelMap::Zero(size, size);
  };
  const auto own = std::ssize(plan.experiment.materials);
  return {map_of_material(own), map_of_material(own + 1), false};
}

/// On the same grid and with the same lines, so that nothing else differs.
SimulationPlan without_feature(SimulationPlan plan, const Feature& feature) {
  const int around = plan.bodies[bodies_named(plan.experiment, feature.against)[0]].material;
  for (const int body : bodies_named(plan.experiment, feature.body)) plan.bodies[body].material = around;
  return plan;
}

double mu_per_cm(const Retrieval& retrieval) {
  return attenuation_coefficient(contrast_constants(retrieval).beta, retrieval.energy) * units::cm;
}

PixelMap map_of_region(Backend& backend, const Image& image, Region region) {
  return to_map(download(backend, crop(backend, image, region)));
}

std::vector<double> difference(std::vector<double> values, const std::vector<double>& other) {
  std::ranges::transform(values, other, values.begin(), std::minus<>());
  return values;
}

}  // namespace

std::vector<int> bodies_named(const Experiment& experiment, const std::string& name) {
  std::vector<int> found;
  Words known;
  for (int body = 0; body < std::ssize(experiment.sample); ++body) {
    add_once(known, experiment.sample[body].names);
    if (std::ranges::count(experiment.sample[body].names, name) > 0) found.push_back(body);
  }
  require(!found.empty(), "validation.feature: the sample has no body called ", quote(name),
          known.empty() ? "; give the two a `name`" : "; its names are " + first_few(known));
  return found;
}

Measurement::Measurement(Backend& backend, ExperimentFile file, const Validation& validation,
                         const Recipe& recipe, int margin, Observer* observer)
    : backend_(&backend),
      validation_(&validation),
      pixel_(recipe.retrieval.sample_pixel_size()),
      is_noisy_(file.experiment.counts() && file.experiment.detector.noise) {
  const std::vector<SimulationPlan> plans = make_plans(file, simulation_memory(backend));
  const SimulationPlan& reference = plans[recipe.retrieval.reference_input()];
  measure_exposure(plans);
  if (recipe.tomography) choose_rows(reference, recipe, margin);
  if (validation.feature) find_feature(reference);
  simulate(std::move(file), recipe, observer);
  yardstick_.emplace(backend, truth_);
  if (yardstick_->is_level())
    common_.warnings.insert(common_.warnings.begin(),
                            "the truth is the same everywhere; is the sample in the field of view?");
}

void Measurement::measure_exposure(const std::vector<SimulationPlan>& plans) {
  const Experiment& first = plans[0].experiment;
  if (!first.counts()) return;
  common_.surface_dose_gy = common_.mean_dose_gy = 0;
  for (const SimulationPlan& plan : plans) {
    common_.surface_dose_gy +=
        plan.experiment.scan.steps() * surface_dose(plan.experiment, plan.beam).value_or(Dose{unknown}).gray;
    common_.mean_dose_gy += mean_dose(plan.experiment, plan.beam).value_or(unknown);
  }
  common_.dose_gy = validation_->dose ? common_.mean_dose_gy : common_.surface_dose_gy;
  common_.photons = plans[0].beam.photons();
  const Lengths pixel = first.sample_pixel_size();
  common_.fluence_per_mm2 = common_.photons / (in(pixel.x, units::mm) * in(pixel.y, units::mm));
  if (!first.detector.exposure) return;
  common_.exposure_s = first.detector.exposure->value();
  common_.flux_per_s_mm2 = common_.fluence_per_mm2 / common_.exposure_s;
}

void Measurement::choose_rows(const SimulationPlan& plan, const Recipe& recipe, int margin) {
  const Experiment& experiment = plan.experiment;
  const Extent frame = experiment.detector.extent;
  int row = frame.height / 2;
  if (const std::optional<Rows> asked = recipe.tomography->rows) {
    row = asked->at(asked->count / 2);
  } else if (validation_->feature) {
    Experiment upright = experiment;
    upright.scan.tilt = {};
    row = meter_in_projection(upright, *validation_->feature).centre().y;
  }
  const ScanGeometry geometry = geometry_of(experiment);
  slicing_ = {.angles_deg = mean_of_groups(angles_of(experiment), experiment.scan.steps()),
              .axis_px = geometry.axis,
              .tilt = experiment.scan.tilt};
  slicing_.size = recipe.tomography->size.value_or(geometry.field_of_view());
  add_once(common_.warnings, advice_on_scan(experiment));

  const Rows behind = geometry.rows_behind({row, 1}, *slicing_.size);
  if (!experiment.numerics.padded) margin = frame.height;
  const int top = std::max(std::min(behind.first, row) - margin, 0);
  band_ = {top, std::min(std::max(behind.last(), row) + margin + 1, frame.height) - top};
  slicing_.rows = {row - top, 1};
  slicing_.beam_centre_px = {geometry.beam_column, geometry.beam_row - top};

  const Image constants = Slicer(*backend_, plan, *slicing_.size).run(row);
  const Energy energy = mean_energy(plan.beam.lines());
  const Retrieval& retrieval = recipe.retrieval;
  if (is_differential(retrieval.method)) {
    // The slices show δ at the pattern's energy, as the μ that the retrieval's material has with that δ.
    const double mu_per_delta = mu_per_cm(retrieval) / contrast_constants(retrieval).delta;
    truth_ = upload(*backend_, to_image(as_reconstructed(constants.frame(0)) * mu_per_delta *
                                        std::pow(in(energy, retrieval.energy), 2)));
  } else {
    truth_ = upload(*backend_, to_image(as_reconstructed(constants.frame(1)) *
                                        (attenuation_coefficient(1, energy) * units::cm)));
  }
}

void Measurement::find_feature(const SimulationPlan& plan) {
  const Feature& feature = *validation_->feature;
  const Experiment& experiment = plan.experiment;
  feature_ = validation_->in_slices ? meter_in_slice(*backend_, plan, feature,
                                                     band_.first + slicing_.rows->first, *slicing_.size)
                                    : meter_in_projection(experiment, feature);
  const auto constants_of = [&](const std::string& name) {
    const Body& body = experiment.sample[bodies_named(experiment, name)[0]];
    return experiment.materials[body.material].material.at(mean_energy(plan.beam.lines()));
  };
  common_.interface_delta_beta =
      interface_delta_beta(constants_of(feature.body), constants_of(feature.against));
  common_.feature_width_um = feature_->width_px() * in(pixel_.x, units::um);
}

void Measurement::take_truth(const SimulationPlan& plan, const Image& layers, const Words& materials) {
  for (int layer = 0; layer < plan.truth_layers; ++layer) {
    if (std::ranges::count(materials, plan.experiment.materials[plan.layer_materials[layer]].name) == 0)
      continue;
    const bool adds = !truth_.empty();
    if (!adds) truth_ = backend_->allocate(layers.extent(), layers.type(), 1);
    paste(*backend_, layers.frame(layer), truth_, {.add = adds});
  }
  backend_->wait();
  if (truth_.empty()) throw InputError("the sample has none of ", join(materials, ", "));
}

void Measurement::simulate(ExperimentFile file, const Recipe& recipe, Observer* observer) {
  Experiment& experiment = file.experiment;
  const bool needs_twin = feature_ && !recipe.tomography;
  // The filtered noise of a projection has few independent patches, so it takes more seeds to measure.
  const int seeds = is_noisy_ ? validation_->seeds.value_or(needs_twin ? 8 : 3) : 1;
  const bool shakes = experiment.scan.wobbles() || experiment.source.drift.moves() ||
                      experiment.source.drift.intensity_jitter > 0;
  // A feature's noise is measured against the mean image, which has to shake in the same way.
  const int together = shakes && !feature_ && !recipe.tomography ? 1 : seeds;
  const std::size_t memory = simulation_memory(*backend_);
  for (int first = 0; first < seeds; first += together, ++experiment.numerics.seed) {
    std::vector<std::vector<Scan>> scans(together + (feature_ ? 1 : 0));
    std::vector<Scan> twins;
    for (SimulationPlan& plan : make_plans(file, memory)) {
      std::vector<NoiseSeed> noise(scans.size());
      for (int i = 0; i < together; ++i) noise[i] = plan.experiment.numerics.seed + i;
      if (recipe.tomography && band_.count < plan.sampling.detector.height)
        plan.keep_rows(band_.first, band_.count, memory);
      const Repeats repeats = simulate_repeats(
          *backend_, plan, recipe.tomography ? experiment.scan.projections : experiment.scan.steps(), noise,
          observer);
      if (first == 0) add_once(common_.warnings, advice_on(plan, repeats.report));
      if (truth_.empty() && std::ssize(scans[0]) == recipe.retrieval.reference_input())
        take_truth(plan, repeats.truth, recipe.truth);
      for (std::size_t i = 0; i < scans.size(); ++i) scans[i].push_back(repeats.scans[i]);
      if (needs_twin)
        twins.push_back(simulate_repeats(*backend_, without_feature(plan, *validation_->feature),
                                         experiment.scan.steps(), {{}}, observer)
                            .scans[0]);
    }
    for (int i = 0; i < together; ++i) seeds_.emplace_back(*backend_, scans[i]);
    if (feature_) mean_.emplace(*backend_, scans.back());
    if (needs_twin) without_feature_.emplace(*backend_, twins);
  }
  if (!needs_twin) return;
  // As bright as the feature, and not much nearer to the border, where the padding adds noise.
  // A pattern's own brightness says nothing of that, and the thickness does.
  const PixelMap counts =
      is_differential(recipe.retrieval.method)
          ? PixelMap((-1e-4 * mu_per_cm(recipe.retrieval) *
                      to_map(download(*backend_, mean_->retrieved(recipe.retrieval, observer))))
                         .exp())
          : to_map(download(*backend_, mean_->radiograph(recipe.retrieval.reference_input())));
  const Region region = feature_->region();
  const double level = mean_within(part_of(counts, region), feature_->pixels());
  const auto [x, y] = feature_->centre();
  const auto [width, height] = extent_of(counts);
  const int rim = std::min({x, y, width - 1 - x, height - 1 - y}) / 2;
  alike_ = PixelMask::Zero(width, height);
  alike_.block(rim, rim, width - 2 * rim, height - 2 * rim) = true;
  alike_ = alike_ && (counts - level).abs() < 0.1 * level;
  if (alike_.count() >= feature_->pixels().count()) return;
  alike_.setZero();
  alike_.block(region.origin.x, region.origin.y, region.extent.width, region.extent.height) =
      feature_->pixels();
}

Image Measurement::image_of(SimulatedScan& scan, const Recipe& recipe, Observer* observer) {
  if (!recipe.tomography) return scan.retrieved(recipe.retrieval, observer);
  Tomography tomography = slicing_;
  tomography.axis_px = recipe.tomography->axis_px.value_or(*slicing_.axis_px);
  tomography.filter = recipe.tomography->filter;
  tomography.remove_stripes = recipe.tomography->remove_stripes;
  tomography.direct = recipe.tomography->direct;
  tomography.dense = recipe.tomography->dense;
  if (!is_differential(recipe.retrieval.method)) return scan.slice(recipe.retrieval, tomography, observer);
  tomography.quantity = SliceQuantity::fraction;
  Image slice = scan.slice(recipe.retrieval, tomography, observer);
  paste(*backend_, slice, slice, {.weight = mu_per_cm(recipe.retrieval)});
  return slice;
}

void Measurement::measure_feature(const Recipe& recipe, const std::vector<Image>& noisy,
                                  const Image& background, Outcome& outcome, Observer* observer) {
  const Image mean = image_of(*mean_, recipe, observer);
  PixelMap signal = map_of_region(*backend_, mean, feature_->region());
  if (!background.empty()) signal -= map_of_region(*backend_, background, feature_->region());
  const double contrast = std::abs(feature_->contrast(signal));
  outcome.edge_width_um = contrast > 0 ? feature_->edge_width_px(signal) * in(pixel_.x, units::um) : unknown;

  const bool is_local = alike_.size() == 0;
  const Region region = is_local ? feature_->region() : Region{{}, mean.extent()};
  const PixelMap expected = map_of_region(*backend_, mean, region);
  std::vector<double> ratios;
  double variance = 0;
  for (const Image& image : noisy) {
    const double own = mean_within((map_of_region(*backend_, image, region) - expected).square(),
                                   is_local ? feature_->pixels() : alike_);
    ratios.push_back(contrast / std::sqrt(own));
    variance += own / static_cast<double>(noisy.size());
  }
  if (!(variance > 0)) return;
  outcome.feature_cnr = contrast / std::sqrt(variance);
  outcome.feature_cnr_spread = standard_deviation(ratios);
}

/// Around the feature, or else around the steepest edge.
double Measurement::ring_correlation(const std::vector<Image>& noisy, const Image& background) const {
  constexpr int usual_side = 128;
  constexpr int least_side = 48;
  const int side = feature_ ? std::max(static_cast<int>(2 * feature_->width_px()), least_side) : usual_side;
  const Region region =
      region_around(feature_ ? feature_->centre() : yardstick_->steepest(), side, truth_.extent());
  std::vector<PixelMap> parts;
  for (const Image& image : noisy) {
    PixelMap& part = parts.emplace_back(map_of_region(*backend_, image, region));
    if (!background.empty()) part -= map_of_region(*backend_, background, region);
  }
  return ring_correlation_px(parts) * in(pixel_.x, units::um);
}

Scene Measurement::draw(const Recipe& recipe, const Image& result, const Image& background, int scenes,
                        std::optional<int> lender) {
  const bool is_slice = recipe.tomography.has_value();
  const Viewport view(result.extent(), feature_ ? feature_->centre() : yardstick_->steepest(), scenes,
                      is_slice ? Lengths{pixel_.x, pixel_.x} : pixel_);
  const std::string unit = unit_of_errors(*validation_);
  const std::vector<double> truth = view.values(*backend_, truth_);
  const std::vector<double> found = view.values(*backend_, result);
  auto [least, greatest] = std::ranges::minmax(truth);
  double spare = 0.1 * (greatest - least);
  if (is_slice && feature_) {
    // The grey levels are spent on the feature.
    const PixelMap near = map_of_region(*backend_, truth_, feature_->region());
    const double around = mean_within(near, feature_->pixels());
    spare = std::abs(feature_->contrast(near));
    least = around - spare;
    greatest = around + spare;
    spare /= 2;
  }
  const std::array limits{least - spare, greatest + spare};
  // A container can lift a whole projection above the truth's range.
  const auto above = std::ranges::count_if(found, [&](double value) { return value > limits[1]; });
  const bool is_lifted = !is_slice && above > std::ssize(found) / 4;
  const auto fixed_panel = [&](const auto& make) { return lender ? borrowed_panel(*lender) : make(); };
  Scene scene;
  if (!is_slice) {
    scene.panels.push_back(fixed_panel([&] {
      return view.panel("Radiograph", "",
                        view.values(*backend_, seeds_[0].radiograph(recipe.retrieval.reference_input())));
    }));
  }
  scene.panels.push_back(
      view.panel(is_slice ? concat("Slice ", band_.first + slicing_.rows->first) : "Retrieved thickness",
                 unit, found, is_lifted ? std::nullopt : std::optional(limits), truth));
  scene.panels.push_back(
      background.empty()
          ? fixed_panel([&] { return view.panel("Truth", unit, truth, limits); })
          : view.panel("What the feature adds", unit, difference(found, view.values(*backend_, background))));
  scene.panels.push_back(view.signed_panel("Residual", unit, difference(found, truth)));
  return scene;
}

Outcome Measurement::run(const Recipe& recipe, int scenes, std::optional<int> lender,
                         const RunOptions& options) {
  Outcome outcome = common_;
  outcome.seeds = static_cast<int>(seeds_.size());
  if (!is_differential(recipe.retrieval.method)) {
    outcome.delta_beta = recipe.retrieval.delta_beta;
    outcome.own_delta_beta = recipe.own_delta_beta;
  }
  outcome.warnings = advice_on(recipe.retrieval);
  add_once(outcome.warnings, common_.warnings);

  std::vector<Image> noisy;
  Image background;
  kernels::Tally tally;
  timed(options.timings, "retrieve", [&] {
    for (SimulatedScan& seed : seeds_) {
      noisy.push_back(image_of(seed, recipe, options.observer));
      tally.include(seed.tally());
    }
    if (without_feature_) background = image_of(*without_feature_, recipe, options.observer);
  });
  timed(options.timings, "metrics", [&] {
    std::vector<Metrics> runs;
    double squared_error = 0;
    double squared_noise = 0;
    for (std::size_t i = 0; i < noisy.size(); ++i) {
      squared_error += std::pow(runs.emplace_back(yardstick_->measure(noisy[i])).rmse_um, 2) / outcome.seeds;
      // Two seeds differ by twice the variance.
      if (i > 0)
        squared_noise +=
            mean_squared_difference(*backend_, noisy[i], noisy[i - 1]) / (2 * (outcome.seeds - 1));
    }
    summarise(runs, outcome);
    if (outcome.seeds > 1 || !is_noisy_) {
      outcome.rms_noise = std::sqrt(squared_noise);
      outcome.rms_bias = std::sqrt(std::max(squared_error - squared_noise, 0.0));
    }
    outcome.edge_width_um = outcome.mean.edge_width_px * in(pixel_.x, units::um);
    if (feature_) measure_feature(recipe, noisy, background, outcome, options.observer);
    if (outcome.seeds > 1) outcome.frc_um = ring_correlation(noisy, background);
    outcome.resolution_um = std::fmax(outcome.frc_um, outcome.edge_width_um);
  });
  timed(options.timings, "pictures",
        [&] { outcome.scene = draw(recipe, noisy[0], background, scenes, lender).to_json(); });
  add_once(outcome.warnings, advice_on(tally));
  add_once(outcome.warnings, advice_on(seeds_[0].reports()));
  return outcome;
}

std::array<Image, 2> Measurement::images(const Recipe& recipe) {
  return {download(*backend_, image_of(seeds_[0], recipe, nullptr)), download(*backend_, truth_)};
}

}  // namespace phaseline::app
