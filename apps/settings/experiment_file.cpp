#include "apps/settings/experiment_file.hpp"

#include "apps/settings/materials.hpp"
#include "apps/settings/retrieval_settings.hpp"
#include "apps/settings/sections.hpp"
#include "core/io/file.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline::app {
namespace {

constexpr int most_frames = static_cast<int>(io::most_frames);

/// All but the flats and darks.
ScanPlan read_scan(const Field& section) {
  const Words types{"radiograph", "time_series", "tomography", "laminography"};
  const Words turning{"projections", "range", "start", "axis_offset", "continuous", "interval"};
  const std::vector<Words> own_keys{{"frames"}, {"frames", "interval"}, turning, turning};
  Words keys{"type", "flats", "darks"};
  Words any_key = keys;
  any_key.insert(any_key.end(), turning.begin(), turning.end());
  any_key.insert(any_key.end(), {"frames", "tilt"});
  section.allow(any_key);
  const int type = section["type"]
                       .or_default(section["projections"] || section["range"] ? "tomography" : "radiograph")
                       .choice(types);
  keys.insert(keys.end(), own_keys[type].begin(), own_keys[type].end());
  if (type == 3) keys.emplace_back("tilt");
  for (const std::string& key : any_key) {
    if (section[key] && std::ranges::count(keys, key) == 0)
      section[key].fail("is not for a scan of type ", types[type], ", which takes ", join(keys, ", "));
  }
  ScanPlan scan;
  if (section["interval"]) scan.interval = section["interval"].positive<Time>();
  if (type < 2) {
    scan.projections =
        (type == 0 ? section["frames"].or_default("1") : section["frames"]).integer(1, most_frames);
    return scan;
  }
  scan.projections = section["projections"].integer(1, most_frames);
  scan.range = section["range"].or_default(type == 2 ? "180 deg" : "360 deg").quantity<Angle>();
  scan.start = section["start"].or_default("0 deg").quantity<Angle>();
  scan.axis_x = section["axis_offset"].or_default("0 um").quantity<Length>();
  scan.continuous = section["continuous"].or_default("false").boolean();
  if (type == 3) scan.tilt = section["tilt"].quantity<Angle>();
  return scan;
}

void read_references(const Field& section, Experiment& experiment) {
  // Twenty add a fortieth to the noise of a corrected frame; without noise, one is exact.
  const bool noisy = experiment.counts() && experiment.detector.noise;
  const bool camera = std::holds_alternative<ScintillatorSensor>(experiment.detector.sensor);
  const auto usual = [&](bool many) { return experiment.needs_flats() ? (many ? "20" : "1") : "0"; };
  experiment.scan.flats = section["flats"].or_default(usual(noisy)).integer(0, 100000);
  experiment.scan.darks = section["darks"].or_default(usual(noisy && camera)).integer(0, 100000);
}

Numerics read_numerics(const Field& section) {
  section.allow({"supersampling", "padding", "tile", "slices", "propagator", "time_steps",
                 "spectrum_tolerance", "seed"});
  const auto automatic = [&](const char* key, int low, int high) {
    const Field field = section[key].or_default("auto");
    if (!field.is("auto") && !to_integer(field.text()))
      field.fail("must be auto or a whole number, not ", quote(field.text()));
    return field.is("auto") ? std::nullopt : std::optional(field.integer(low, high));
  };
  Numerics numerics;
  numerics.supersampling = automatic("supersampling", 1, 256);
  const Field padding = section["padding"].or_default("auto");
  numerics.padded = !padding.is("none");
  if (numerics.padded && !padding.is("auto")) {
    const std::string_view text = padding.text();
    const auto pixels = text.ends_with("px") ? to_integer(text.substr(0, text.size() - 2)) : std::nullopt;
    if (!pixels || *pixels < 0 || *pixels > 100000)
      padding.fail("must be auto, none, or a margin such as 64 px, not ", quote(text));
    numerics.margin = static_cast<int>(*pixels);
  }
  numerics.tile = automatic("tile", 1, 1 << 15);
  numerics.slices = section["slices"].or_default("1").integer(1, 100000);
  numerics.propagator = static_cast<Propagator>(
      section["propagator"].or_default("fresnel").choice({"fresnel", "angular_spectrum"}));
  numerics.time_steps = automatic("time_steps", 1, 10000);
  numerics.spectrum_tolerance = section["spectrum_tolerance"].or_default("0.001").number(0, 0.5);
  numerics.seed = section["seed"].or_default("1").seed();
  return numerics;
}

/// Each distance is simulated on its own, with its own noise.
Experiment at_distance(const ExperimentFile& file, std::size_t index) {
  Experiment experiment = file.experiment;
  experiment.detector.distance = file.distances[index];
  experiment.numerics.seed += index * 1'000'003;
  return experiment;
}

}  // namespace

void check_top_level(const Field& root) {
  root.allow({"source", "format_version", "materials", "sample", "optics", "detector", "scan", "simulation",
              "retrieval", "validation"});
  if (root["format_version"] && root["format_version"].integer(1, 1000000) > experiment_format_version) {
    root["format_version"].fail(
        "this file is from a later release of phaseline; this one reads up to version ",
        experiment_format_version);
  }
}

ExperimentFile read_experiment(const Field& root) {
  check_top_level(root);
  if (!root) root.fail("is empty; an experiment needs a source, a sample and a detector");
  ExperimentFile file;
  Experiment& experiment = file.experiment;
  const Field materials = root["materials"];
  check_materials(materials, file.files);
  experiment.source = read_source(root["source"], materials, file.files);
  const Field detector = root["detector"];
  experiment.detector = read_detector(detector, materials, file.files);
  file.distances = read_distances(detector);
  if (file.distances.empty()) detector["distance"].fail("is missing");
  if (detector["photons"] && root["source"]["flux"])
    detector["photons"].fail("follows from source.flux and the exposure; give those or this");
  if (root["source"]["flux"] && !detector["exposure"])
    root["source"]["flux"].fail("has no effect without detector.exposure");
  experiment.scan = read_scan(root["scan"]);
  experiment.numerics = read_numerics(root["simulation"]);
  check_retrieval_keys(root["retrieval"]);
  read_bodies(root, file);
  read_references(root["scan"], experiment);
  for (const Length& distance : file.distances) {
    experiment.detector.distance = distance;
    root.explain([&] { validate(experiment); });
  }
  experiment.detector.distance = file.distances[0];
  return file;
}

std::vector<double> angles_of(const Experiment& experiment) {
  std::vector<double> angles(experiment.scan.turns() ? experiment.scan.projections : 0);
  for (int i = 0; i < std::ssize(angles); ++i) angles[i] = in(experiment.angle_of(i, 0.5), units::deg);
  return angles;
}

ExperimentOutline read_outline(const Field& root) {
  ExperimentOutline outline{.has_source = static_cast<bool>(root["source"])};
  std::vector<Path> files;
  Experiment partial;
  const Field detector = root["detector"];
  read_sensor(detector, root["materials"], partial.detector, files);
  if (outline.has_source) {
    const Source source = read_source(root["source"], root["materials"], files);
    outline.spectrum = root["source"].explain([&] { return detected_spectrum(source, partial.detector); });
    outline.cone_distance = source.cone_distance();
    if (source.distance)
      outline.source_angle = {in(source.size.x, *source.distance), in(source.size.y, *source.distance)};
  }
  outline.distances = read_distances(detector);
  outline.pixel_size = read_pixel_size(detector);
  if (detector["psf_fwhm"]) outline.psf_fwhm = detector["psf_fwhm"].lengths(outline.pixel_size);
  outline.materials = material_names(root["sample"]);
  if (detector["exposure"]) partial.detector.exposure = detector["exposure"].positive<Time>();
  partial.scan = read_scan(root["scan"]);
  outline.angles_deg = angles_of(partial);
  return outline;
}

RetrievalDefaults defaults_of(const ExperimentOutline& outline) {
  return {.spectrum = outline.spectrum,
          .distances = {outline.distances.begin(), outline.distances.end()},
          .source_distances = std::vector(outline.distances.size(), outline.cone_distance),
          .pixel_size = outline.pixel_size,
          .psf_fwhm = outline.psf_fwhm,
          .source_angle = outline.source_angle,
          .sample_materials = outline.materials};
}

std::vector<SimulationPlan> make_plans(ExperimentFile& file, std::size_t memory) {
  const auto plan_all = [&] {
    std::vector<SimulationPlan> plans;
    plans.reserve(file.distances.size());
    for (std::size_t i = 0; i < file.distances.size(); ++i) plans.emplace_back(at_distance(file, i), memory);
    return plans;
  };
  std::vector<SimulationPlan> plans = plan_all();
  if (plans.size() == 1) return plans;
  Numerics& numerics = file.experiment.numerics;
  for (const SimulationPlan& plan : plans) {
    numerics.supersampling = std::max(numerics.supersampling.value_or(1), plan.sampling.supersampling);
    numerics.time_steps = std::max(numerics.time_steps.value_or(1), plan.sampling.time_steps);
  }
  for (const SimulationPlan& plan : plan_all()) {
    const int side = std::max(plan.sampling.tile.width, plan.sampling.tile.height);
    if (plan.sampling.tile != plan.sampling.detector)
      numerics.tile = std::min(numerics.tile.value_or(side), side);
  }
  return plan_all();
}

void make_portable(const Field& root) {
  resolve_retrieval_paths(root["retrieval"]);
  root.node().erase("format_version");
  root.node().children.push_front(
      {.kind = Node::Kind::scalar, .key = "format_version", .text = concat(experiment_format_version)});
}

}  // namespace phaseline::app
