#include "apps/settings/pattern_settings.hpp"

#include "apps/settings/named_data.hpp"
#include "apps/settings/retrieval_table.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/simulation/gratings/fringes.hpp"

namespace phaseline::app {
namespace {

std::string as_list(const std::vector<double>& values) {
  Words parts(values.size());
  std::ranges::transform(values, parts.begin(), [](double value) { return format_number(value, 9); });
  return join(parts, ",");
}

Type<std::vector<double>> positions_type() {
  const auto read = [](const Field& field) {
    std::vector<double> positions;
    for (const std::string& part : field.parts()) {
      const auto value = to_number(trim(part));
      if (!value) field.fail(quote(part), " is not a number of periods, as in -0.2,0,0.2");
      positions.push_back(*value);
    }
    return positions;
  };
  return {either({text("A,B,...").form, list_form(number().form)}), read, as_list};
}

bool has_shape(const Field& bodies, std::string_view shape) {
  return std::ranges::any_of(bodies.items(), [&](const Field& body) {
    return body.is_map() && (body["shape"].is(shape) || has_shape(body["bodies"], shape));
  });
}

PatternDefaults pattern_of(Node document) {
  const Field root(document);
  Experiment experiment;
  experiment.optics = body_section(experiment.materials).read(root["optics"]);
  if (const Field stepping = root["scan"]["stepping"])
    experiment.scan.stepping = stepping_section(experiment.optics).read(stepping);
  PatternDefaults defaults{{.steps = experiment.scan.steps()}};
  const DetectorSettings detector = detector_section(false).read(root["detector"]);
  if (!root["source"] || !detector.pixel_size || detector.distances.size() != 1) return defaults;
  experiment.source = source_section().read(root["source"]).source;
  experiment.detector = detector.detector;
  experiment.detector.distance = detector.distances[0];

  const Sensing sensing = root["optics"].explain([&] { return sensing_of(experiment); });
  Pattern& pattern = defaults.pattern;
  defaults.energy = sensing.energy;
  pattern.mask_distance = sensing.mask_distance;
  pattern.hardened_below = sensing.hardened_below;
  // One grating's own image moves as any pattern does, and may do so along both axes.
  if (!sensing.fringes || (pattern.steps == 1 && SortedOptics(experiment).gratings.size() == 1))
    return defaults;
  const auto [x, y] = sensing.fringes->sensitivity;
  pattern.senses_y = std::abs(y) > std::abs(x);
  pattern.slant = (pattern.senses_y ? -std::atan(x / y) : std::atan(x == 0 ? 0 : y / x)) * units::rad;
  pattern.sensitivity = 1e-6 * std::copysign(std::hypot(x, y), pattern.senses_y ? y : x);
  pattern.positions = sensing.fringes->positions;
  pattern.cross_positions = sensing.fringes->cross_positions;
  // A quarter turn takes y to -x.
  for (double& position : pattern.cross_positions) position *= pattern.senses_y ? -1 : 1;
  // Steps along one axis alone leave the other curve standing.
  const auto stands = [&](double position) { return std::abs(position - pattern.cross_positions[0]) < 0.01; };
  if (std::ranges::all_of(pattern.cross_positions, stands)) pattern.cross_positions.clear();
  if (sensing.fringes->is_mixed()) pattern.objection = mixed_curve;
  pattern.curve = sensing.fringes->curve;
  defaults.curve_gain = sensing.fringes->curve_gain;
  return defaults;
}

}  // namespace

Options pattern_options(Retrieval& retrieval) {
  Pattern& pattern = retrieval.pattern;
  const auto for_some = [&](const std::vector<Method>& methods, const Options& rows) {
    const auto takes = [methods](const RetrievalMethod& one) {
      return std::ranges::any_of(methods, [&](Method method) { return name_of(method) == one.name; });
    };
    return for_methods(retrieval, takes, rows);
  };
  const Type<Image> frame{path_form(), read_grey_frame,
                          [](const Image& image) { return image.empty() ? "" : "image"; }};
  const auto anchors =
      one_of<Anchor>({{"both", Anchor::both}, {"start", Anchor::start}, {"end", Anchor::end}});
  const auto show_steps = [&pattern] { return pattern.steps > 0 ? concat(pattern.steps) : ""; };
  const Options of_all{
      Option("steps", pattern.steps, whole(1, 1000),
             "Frames for each result; by default as many as the flats")
          .recorded_as("steps", show_steps),
      {"mask_distance", pattern.mask_distance, quantity<Length>(not_negative),
       "From the sample to the optic that makes the pattern, if that is behind it", stated},
      {"open_beam", pattern.open_beam, frame, "An image without that optic, to divide both stacks by"},
      {"anchor", pattern.anchor, anchors,
       "Which ends of each line lie in the empty beam, to integrate from"}};
  const Options of_curves{
      {"positions", pattern.positions, positions_type(),
       "Of the steps, in periods of the curve; by default even", stated},
      {"periods", pattern.periods, number(positive), "Of the curve, that even steps span; by default 1"}};
  const Options of_fringes{{"analyser_period", pattern.period, quantity<Length>(positive),
                            "Of the analyser, or of the detector's mask: 2um"},
                           {"sensitivity", pattern.sensitivity, number(),
                            "In place of that: rad of the curve for each urad of refraction", stated},
                           {"reverse_steps", pattern.is_reversed, boolean(),
                            "Change the sign of the refraction, for steps the other way"},
                           {"senses", pattern.senses_y, one_of<bool>({{"x", false}, {"y", true}}),
                            "The axis across the bars", stated}};
  const Options of_stepping{
      {"cross_positions", pattern.cross_positions, positions_type(),
       "Of a two-dimensional grating's steps, along its other axis", stated},
      {"fit_steps", pattern.fits_steps, boolean(), "Find the errors of the steps and of the flux"}};
  const Option window("window", pattern.window_px, number({0.5, 100}), "The sigma of the window, in pixels");
  using enum Method;
  return for_some({stepping, speckle, edge_illumination, single_grid}, of_all) +
         for_some({stepping, edge_illumination}, of_curves) +
         for_some({stepping, edge_illumination, single_grid}, of_fringes) +
         for_some({stepping}, of_stepping) + for_some({speckle, single_grid}, {window});
}

void outline_pattern(const Field& root, RetrievalDefaults& defaults) {
  const Field optics = root["optics"];
  if (!optics) return;
  if (root["scan"]["stepping"])
    defaults.method = has_shape(optics, "mask") ? Method::edge_illumination : Method::stepping;
  if (has_shape(optics, "membrane") || (defaults.method == Method::stepping && !has_shape(optics, "grating")))
    defaults.method = Method::speckle;
  defaults.pattern = std::async(std::launch::deferred, pattern_of, root.node());
}

void take_pattern_defaults(const PatternDefaults& known, const Field& settings, Retrieval& retrieval) {
  Pattern defaults = known.pattern;
  if (defaults.sensitivity && retrieval.method == Method::edge_illumination)
    *defaults.sensitivity *= known.curve_gain;
  Pattern& pattern = retrieval.pattern;
  const auto gives = [&](const Words& keys) {
    return std::ranges::any_of(keys,
                               [&](const std::string& key) { return static_cast<bool>(settings[key]); });
  };
  if (!gives({"steps", "positions"}) && retrieval.method != Method::single_grid)
    pattern.steps = defaults.steps;
  if (!gives({"positions", "periods"}) && pattern.steps == defaults.steps)
    pattern.positions = defaults.positions;
  if (!gives({"positions", "periods", "cross_positions"}) && retrieval.method == Method::stepping &&
      pattern.steps == defaults.steps)
    pattern.cross_positions = defaults.cross_positions;
  if (!gives({"sensitivity"})) pattern.objection = defaults.objection;
  if (!gives({"mask_distance"})) pattern.mask_distance = defaults.mask_distance;
  if (!gives({"senses"})) {
    pattern.senses_y = defaults.senses_y;
    pattern.slant = defaults.slant;
  }
  if (!gives({"energy"})) pattern.hardened_below = defaults.hardened_below;
  if (!gives({"sensitivity", "analyser_period", "distance", "source_distance", "mask_distance"}))
    pattern.sensitivity = defaults.sensitivity;
  pattern.curve = defaults.curve;
}

}  // namespace phaseline::app
