#include "apps/settings/experiment_file.hpp"

#include "apps/settings/sections.hpp"
#include "apps/settings/sweep.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "apps/settings/types.hpp"
#include "core/io/file.hpp"
#include "physics/simulation/beam.hpp"

namespace phaseline::app {
namespace {

class ScanSection {
 public:
  /// Without the `experiment`, the numbers of flats and darks stay unstated.
  explicit ScanSection(const Experiment* experiment) : is_complete_(experiment != nullptr) {
    if (experiment == nullptr || !experiment->needs_flats()) return;
    // Twenty add a fortieth to the noise of a corrected frame; without noise, one is exact.
    const bool noisy = experiment->counts() && experiment->detector.noise;
    scan_.flats = noisy ? 20 : 1;
    scan_.darks = noisy && std::holds_alternative<ScintillatorSensor>(experiment->detector.sensor) ? 20 : 1;
  }

  Options options() {
    const Type<int> frames = whole(1, io::most_frames);
    const Presence usual = is_complete_ ? stated : optional;
    const Options any{{"type", kind_, kinds(), "By default it follows from the other keys", stated},
                      {"flats", scan_.flats, whole(0, 100000), "Frames of the empty beam", usual},
                      {"darks", scan_.darks, whole(0, 100000), "Frames without it", usual}};
    const Option count("frames", scan_.projections, frames, "How many",
                       kind_ == Kind::radiograph ? stated : required);
    const Options turning{
        {"projections", scan_.projections, frames, "How many", required},
        Option("range", scan_.range, quantity<Angle>(), "Turned through, without its end")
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
    read_options(section, options());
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
  Kind kind_ = Kind::radiograph;
  ScanPlan scan_;
};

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
      {"supersampling", numerics.supersampling, or_word("auto", whole(1, 256)), "Samples across a pixel",
       stated},
      Option("padding", padding, read_padding, "The margin; none makes the field periodic").or_else("auto"),
      {"tile", numerics.tile, or_word("auto", whole(1, 1 << 15)), "Pixels along a tile's side", stated},
      {"slices", numerics.slices, whole(1, 100000), "Slabs that the sample is cut into", stated},
      {"propagator", numerics.propagator, propagator(), "The transfer function of free space", stated},
      {"time_steps", numerics.time_steps, or_word("auto", whole(1, 10000)), "Moments in an exposure", stated},
      {"spectrum_tolerance", numerics.spectrum_tolerance, number({0, 0.5}),
       "The error within which the spectrum is reduced", stated},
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
  const auto read_detector = [&file](const Field& section) {
    const DetectorSettings settings = detector_section(true).read(section);
    file.experiment.detector = settings.detector;
    file.distances = settings.distances;
  };
  const Type<ScanPlan> scan{map_form(ScanSection(nullptr).options()), [&experiment](const Field& section) {
                              return ScanSection(&experiment).read(section);
                            }};
  const Form retrieval{.kind = Form::Kind::map, .keys = retrieval_keys};
  return {
      {"format_version", whole(1, experiment_format_version).form, check_format_version, "Of this file"},
      material_definitions(),
      {"source", experiment.source, source_section(), "The beam, such as {energy: 15 keV}", required},
      {"detector", detector_section(true).form, read_detector, "Its distance, pixel_size, width and height",
       required},
      {"sample", experiment.sample, body_section(experiment.materials), "Bodies on the stage"},
      {"optics", experiment.optics, body_section(experiment.materials), "Bodies that stay in the beam"},
      {"scan", experiment.scan, scan, "The frames that are taken", stated},
      {"simulation", experiment.numerics, map_of<Numerics>(numerics_options), "Numerical choices", stated},
      {"retrieval", retrieval, check_retrieval_keys, "The flags of phaseline retrieve"},
      reconstruction_section(),
      {"validation", validation_section().form, nullptr, "What phaseline validate varies"}};
}

/// Each distance is simulated on its own, with its own noise.
Experiment at_distance(const ExperimentFile& file, std::size_t index) {
  Experiment experiment = file.experiment;
  experiment.detector.distance = file.distances[index];
  experiment.numerics.seed += index * 1'000'003;
  return experiment;
}

}  // namespace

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
  const Field flux = root["source"]["flux"];
  if (flux && experiment.detector.photons)
    root["detector"]["photons"].fail("follows from source.flux and the exposure; give those or this");
  if (flux && !experiment.detector.exposure) flux.fail("has no effect without detector.exposure");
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
  const DetectorSettings settings = detector_section(false).read(root["detector"]);
  ExperimentOutline outline{.has_source = static_cast<bool>(root["source"])};
  RetrievalDefaults& defaults = outline.defaults;
  if (outline.has_source) {
    const Source source = source_section().read(root["source"]);
    defaults.spectrum = root["source"].explain([&] { return detected_spectrum(source, settings.detector); });
    outline.cone_distance = source.cone_distance();
    if (source.distance) {
      defaults.source_angle_x = in(source.size.x, *source.distance);
      defaults.source_angle_y = in(source.size.y, *source.distance);
    }
  }
  for (const Length& distance : settings.distances)
    defaults.inputs.push_back({distance, outline.cone_distance});
  defaults.pixel_size = settings.pixel_size;
  defaults.psf_fwhm = settings.detector.psf_fwhm;
  defaults.sample_materials = material_names(root["sample"]);
  outline.angles_deg =
      angles_of({.detector = settings.detector, .scan = ScanSection(nullptr).read(root["scan"])});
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
  anchor_retrieval_paths(root["retrieval"]);
  root.node().erase("format_version");
  root.node().children.push_front(Node::scalar(concat(experiment_format_version), {}, "format_version"));
}

}  // namespace phaseline::app
