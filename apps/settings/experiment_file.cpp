#include "apps/settings/experiment_file.hpp"

#include "apps/settings/pattern_settings.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "apps/settings/types.hpp"
#include "apps/settings/validation_section.hpp"
#include "core/io/file.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline::app {
namespace {

class ScanSection {
 public:
  /// Without the `experiment`, the numbers of flats and darks stay unstated.
  ScanSection(const Experiment* experiment, const std::vector<Body>& optics)
      : is_complete_(experiment != nullptr),
        optics_move_(is_complete_ && experiment->optics_move()),
        optics_(&optics) {
    if (experiment == nullptr || !experiment->needs_flats()) return;
    // Twenty add a fortieth to the noise of a corrected frame; without noise, one is exact.
    const bool noisy = experiment->counts() && experiment->detector.noise;
    scan_.flats = noisy ? 20 : 1;
    scan_.darks = noisy && std::holds_alternative<ScintillatorSensor>(experiment->detector.sensor) ? 20 : 1;
  }

  Options options() {
    const Type<int> frames = whole(1, io::most_frames);
    const Presence usual = is_complete_ ? stated : optional;
    const Options any{
        {"type", kind_, kinds(), "By default it follows from the other keys", stated},
        {"flats", scan_.flats, whole(0, 100000), "Frames of the empty beam", usual},
        {"darks", scan_.darks, whole(0, 100000), "Frames without it", usual},
        {"wobble", scan_.wobble, lengths(not_negative), "The standard deviation of the stage's place"},
        {"stepping", scan_.stepping, stepping_section(*optics_),
         "Makes each projection and flat a series of frames, between which an optic moves"}};
    const Option count("frames", scan_.projections, frames, "How many",
                       kind_ == Kind::radiograph ? stated : required);
    const Options turning{
        {"projections", scan_.projections, frames, "How many", required},
        Option("range", scan_.range, quantity<Angle>(),
               "Turned through, without its end; by default 180 deg, or 360 for laminography")
            .or_else(kind_ == Kind::laminography ? "360 deg" : "180 deg"),
        {"start", scan_.start, quantity<Angle>(), "Of the first projection", stated},
        {"axis_offset", scan_.axis_x, quantity<Length>(), "Across the beam", stated},
        {"continuous", scan_.continuous, boolean(), "True keeps turning during an exposure", stated}};
    const Option interval("interval", scan_.interval, quantity<Time>(positive), "By default the exposure");
    const Option tilt("tilt", scan_.tilt, quantity<Angle>(), "Of the axis, towards the beam", required);

    const auto turns = [this] { return kind_ == Kind::tomography || kind_ == Kind::laminography; };
    return any + only_if(std::not_fn(turns), "type: radiograph or time_series", {count}) +
           only_if(turns, "type: tomography or laminography", turning) +
           only_if([this] { return kind_ != Kind::radiograph; }, "a type other than radiograph", {interval}) +
           only_if([this] { return kind_ == Kind::laminography; }, "type: laminography", {tilt});
  }

  ScanPlan read(const Field& section) && {
    if (section["type"]) {
      kind_ = kinds().read(section["type"]);
    } else if (section["projections"] || section.node().find("range") != nullptr) {
      kind_ = Kind::tomography;
    }
    const bool has_flats = static_cast<bool>(section["flats"]);
    if (section["stepping"]) scan_.flats = std::min(scan_.flats, 1);
    read_options(section, options());
    if (optics_move_ && !has_flats && scan_.projections > 1) {
      scan_.flats = scan_.projections;  // Each has the optics where its projection has them.
      section["flats"].set(concat(scan_.flats));
    }
    if (scan_.stepping &&
        std::cmp_greater(kernels::wide(scan_.projections + scan_.flats, scan_.steps()), io::most_frames))
      section["stepping"].fail("makes more than ", io::most_frames, " frames");
    scan_.projections *= scan_.steps();
    scan_.flats *= scan_.steps();
    return scan_;
  }

 private:
  enum class Kind { radiograph, time_series, tomography, laminography };

  static Type<Kind> kinds() {
    return one_of<Kind>({{"radiograph", Kind::radiograph},
                         {"time_series", Kind::time_series},
                         {"tomography", Kind::tomography},
                         {"laminography", Kind::laminography}});
  }

  bool is_complete_;
  bool optics_move_;
  const std::vector<Body>* optics_;
  Kind kind_ = Kind::radiograph;
  ScanPlan scan_;
};

/// A count for both axes, one for each, or auto.
Option along_axes(const std::string& key, std::optional<int>& x, std::optional<int>& y, int most,
                  const std::string& help) {
  const Type<std::optional<Extent>> type = or_word("auto", per_axis(1, most));
  const auto read = [type, &x, &y](const Field& field) {
    const std::optional<Extent> counts = type.read(field);
    if (!counts) return;
    x = counts->width;
    if (counts->height != counts->width) y = counts->height;
  };
  return Option(key, type.form, read, help + "; one number, or {x, y}").or_else("auto");
}

Options numerics_options(Numerics& numerics) {
  const Form padding = either({{.kind = Form::Kind::word, .words = {"auto", "none"}},
                               {.kind = Form::Kind::text, .pattern = R"(^\s*\d+\s*px$)"}});
  const auto read_padding = [&numerics](const Field& field) {
    numerics.padded = !field.is("none");
    if (!numerics.padded || field.is("auto")) return;
    const std::string_view written = field.text();
    const auto pixels =
        written.ends_with("px") ? to_integer(written.substr(0, written.size() - 2)) : std::nullopt;
    if (!pixels || *pixels < 0 || *pixels > 100000)
      field.fail("must be auto, none, or a margin such as 64 px, not ", quote(written));
    numerics.margin = static_cast<int>(*pixels);
  };
  return {
      along_axes("supersampling", numerics.supersampling, numerics.supersampling_y, most_supersampling,
                 "Samples across a pixel"),
      Option("padding", padding, read_padding, "The margin; none makes the field periodic").or_else("auto"),
      along_axes("tile", numerics.tile, numerics.tile_y, 1 << 15, "Pixels along a tile's side"),
      {"slices", numerics.slices, whole(1, 100000), "Slabs that the sample is cut into", stated},
      {"propagator", numerics.propagator, propagator(), "The transfer function of free space", stated},
      {"time_steps", numerics.time_steps, or_word("auto", whole(1, 10000)), "Moments in an exposure", stated},
      {"spectrum_tolerance", numerics.spectrum_tolerance, number({0, 0.5}),
       "The error within which the spectrum is reduced", stated},
      {"source_points", numerics.source_points, or_word("auto", whole(1, 10001)),
       "Across the source, where optics need several; auto by default"},
      {"gratings", numerics.gratings,
       or_word("auto",
               one_of<GratingModel>({{"wave", GratingModel::wave}, {"orders", GratingModel::orders}})),
       "Resolve their bars, or sum their diffraction orders; auto by default"},
      {"seed", numerics.seed, seed(), "Of the noise", stated}};
}

void check_format_version(const Field& version) {
  if (version.integer(1, 1000000) > experiment_format_version)
    version.fail("this file is from a later release of phaseline; this one reads up to version ",
                 experiment_format_version);
}

std::vector<Key> retrieval_keys() {
  Node unused;
  return map_form(retrieval_arguments(unused)).keys();
}

Option reconstruction_section() {
  const auto rows = [] {
    static Node unused;
    return tomography_arguments(unused);
  };
  const Form form{.kind = Form::Kind::map, .keys = [rows] { return map_form(rows()).keys(); }};
  return {"reconstruction", form, [rows](const Field& section) { check_keys(section, rows()); },
          "The flags of phaseline reconstruct"};
}

/// A section may depend on those before it.
Options experiment_options(ExperimentFile& file) {
  Experiment& experiment = file.experiment;
  const auto read_source = [&file](const Field& section) {
    const SourceSettings settings = source_section().read(section);
    file.experiment.source = settings.source;
    file.source_distances = settings.distances;
  };
  const auto read_detector = [&file](const Field& section) {
    const DetectorSettings settings = detector_section(true).read(section);
    file.experiment.detector = settings.detector;
    file.distances = settings.distances;
  };
  const Type<ScanPlan> scan{map_form(ScanSection(nullptr, experiment.optics).options()),
                            [&experiment](const Field& section) {
                              return ScanSection(&experiment, experiment.optics).read(section);
                            }};
  const Form retrieval{.kind = Form::Kind::map, .keys = retrieval_keys};
  return {
      {"format_version", whole(1, experiment_format_version).form, check_format_version, "Of this file"},
      material_definitions(),
      {"source", source_section().form, read_source, "The beam, such as {energy: 15 keV}", required},
      {"detector", detector_section(true).form, read_detector, "Its distance, pixel_size, width and height",
       required},
      {"sample", experiment.sample, body_section(experiment.materials), "Bodies on the stage"},
      {"optics", experiment.optics, body_section(experiment.materials), "Bodies that stay in the beam"},
      {"scan", experiment.scan, scan, "The frames that are taken", stated},
      {"simulation", experiment.numerics, map_of<Numerics>(numerics_options), "Numerical choices", stated},
      {"retrieval", retrieval, check_retrieval_keys, "The flags of phaseline retrieve"},
      reconstruction_section(),
      {"validation", validation_section().form, nullptr, "What phaseline validate varies and judges"}};
}

void check_distances_match(const Field& root, std::size_t from_source, std::size_t to_detector) {
  if (from_source < 2 || from_source == to_detector) return;
  root["source"]["distance"].fail("lists ", from_source, " distances, and detector.distance ", to_detector,
                                  "; give the detector's distance from the sample for each");
}

}  // namespace

Experiment at_distance(const ExperimentFile& file, std::size_t index) {
  Experiment experiment = file.experiment;
  experiment.detector.distance = file.distances[index];
  experiment.numerics.seed += index * 1'000'003;
  if (file.source_distances.size() < 2) return experiment;
  // Only the sample moves: the source keeps its power, and the optics their distance from it.
  const Length first = file.source_distances[0];
  const Length own = file.source_distances[index];
  experiment.source.distance = own;
  for (Line& line : experiment.source.spectrum) line.photons *= std::pow(in(first, own), 2);
  for (Body& optic : experiment.optics) optic.placements.back().pose.position.z -= own - first;
  return experiment;
}

Type<Propagator> propagator() {
  return one_of<Propagator>(
      {{"fresnel", Propagator::fresnel}, {"angular_spectrum", Propagator::angular_spectrum}});
}

Form experiment_form() {
  ExperimentFile unused;
  return map_form(experiment_options(unused));
}

void check_top_level(const Field& root) {
  ExperimentFile unused;
  check_keys(root, experiment_options(unused));
  if (root["format_version"]) check_format_version(root["format_version"]);
}

ExperimentFile read_experiment(const Field& root) {
  if (!root) root.fail("is empty; an experiment needs a source, a sample and a detector");
  ExperimentFile file;
  read_options(root, experiment_options(file));
  file.files = root.reading().files;
  file.notes = root.reading().notes;

  Experiment& experiment = file.experiment;
  if (const auto& tube = experiment.source.tube)
    std::ranges::copy(tube->advice(), std::back_inserter(file.notes));
  const Field flux = root["source"]["flux"];
  if (flux && experiment.detector.photons)
    root["detector"]["photons"].fail("follows from source.flux and the exposure; give those or this");
  if (flux && !experiment.detector.exposure) flux.fail("has no effect without detector.exposure");
  check_distances_match(root, file.source_distances.size(), file.distances.size());
  for (std::size_t i = 0; i < file.distances.size(); ++i)
    root.explain([&] { validate(at_distance(file, i)); });
  experiment.detector.distance = file.distances[0];
  return file;
}

ExperimentOutline read_outline(const Field& root) {
  const DetectorSettings settings = detector_section(false).read(root["detector"]);
  ExperimentOutline outline{.has_source = static_cast<bool>(root["source"])};
  RetrievalDefaults& defaults = outline.defaults;
  for (const Length& distance : settings.distances) defaults.inputs.push_back({distance, {}});
  if (outline.has_source) {
    const SourceSettings beam = source_section().read(root["source"]);
    const Source& source = beam.source;
    defaults.spectrum = root["source"].explain([&] { return detected_spectrum(source, settings.detector); });
    check_distances_match(root, beam.distances.size(), settings.distances.size());
    if (source.cone) outline.cone_distances = beam.distances;
    for (std::size_t i = 0; i < defaults.inputs.size(); ++i)
      defaults.inputs[i].source_distance = outline.cone_distance(i);
    if (source.distance) {
      defaults.source_angle_x = in(source.fwhm().x, *source.distance);
      defaults.source_angle_y = in(source.fwhm().y, *source.distance);
    }
  }
  defaults.pixel_size = settings.pixel_size;
  if (settings.detector.extent.area() > 0) defaults.frame = settings.detector.extent;
  defaults.psf_fwhm = settings.detector.psf_fwhm;
  defaults.sample_materials = material_names(root["sample"]);
  outline_pattern(root, defaults);
  Experiment beamline;
  if (root["scan"]["stepping"]) beamline.optics = body_section(beamline.materials).read(root["optics"]);
  outline.angles_deg = angles_of(
      {.detector = settings.detector, .scan = ScanSection(nullptr, beamline.optics).read(root["scan"])});
  return outline;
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
  numerics.gratings = plans[0].experiment.numerics.gratings;
  const auto has_other_model = [&](const SimulationPlan& plan) {
    return plan.experiment.numerics.gratings != numerics.gratings;
  };
  if (std::ranges::any_of(plans, has_other_model)) plans = plan_all();
  for (const SimulationPlan& plan : plans) {
    const Extent per_pixel = plan.sampling.per_pixel;
    numerics.supersampling = std::max(numerics.supersampling.value_or(1), per_pixel.width);
    numerics.supersampling_y = std::max(numerics.supersampling_y.value_or(1), per_pixel.height);
    numerics.time_steps = std::max(numerics.time_steps.value_or(1), plan.sampling.time_steps);
  }
  for (const SimulationPlan& plan : plan_all()) {
    if (!plan.sampling.is_squeezed) continue;
    const Extent tile = plan.sampling.tile;
    numerics.tile = std::min(numerics.tile.value_or(tile.width), tile.width);
    numerics.tile_y = std::min(numerics.tile_y.value_or(tile.height), tile.height);
  }
  return plan_all();
}

Node document_at_distance(Node document, const ExperimentFile& file, std::size_t index) {
  const Field root(document);
  const auto keep_own = [index](const Field& list) { list.set(std::string(list.entries()[index].text())); };
  const Experiment experiment = at_distance(file, index);
  keep_own(root["detector"]["distance"]);
  root["simulation"]["seed"].set(concat(experiment.numerics.seed));
  if (file.source_distances.size() < 2) return document;
  keep_own(root["source"]["distance"]);
  if (const Field flux = root["source"]["flux"])
    flux.set(format_number(total_photons(experiment.source.spectrum) * 1e-6, shown_digits) +
             " photons/s/mm2");
  for (const Field& optic : root["optics"].items()) {
    const Field position = optic["position"];
    Point place = position ? point().read(position) : Point{};
    place.z -= file.source_distances[index] - file.source_distances[0];
    position.clear();
    for (const auto& [axis, value] : {std::pair("x", place.x), {"y", place.y}, {"z", place.z}})
      position[axis].set(to_text(value, shown_digits));
  }
  return document;
}

void make_portable(const Field& root) {
  anchor_retrieval_paths(root["retrieval"]);
  root.node().erase("format_version");
  root.node().children.push_front(Node::scalar(concat(experiment_format_version), {}, "format_version"));
}

}  // namespace phaseline::app
