#include "apps/scans/retrieval_data.hpp"

#include "apps/scans/inputs.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/types.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// One group of names for each distance.
std::vector<Words> group_inputs(const Words& names, const Field& settings, std::size_t distances_in_file) {
  const Words expanded = names.size() == 1 ? expand_distances(names[0]) : names;
  const bool all_simulated =
      std::ranges::all_of(expanded, [](const std::string& name) { return !experiment_of(name).empty(); });
  const std::size_t distances =
      settings["distance"] ? settings["distance"].entries().size() : distances_in_file;
  if (distances < 2 && !all_simulated) return {names};
  std::vector<Words> groups;
  for (const std::string& name : expanded) groups.push_back({name});
  return groups;
}

void record(RetrievalData& data, const std::string& role, const Input& input, const Words& names) {
  std::string datasets;
  for (const std::string& name : names) datasets += dataset_of(name);
  data.sources.emplace_back(role, identity_of(input.files) + datasets);
  data.files.insert(data.files.end(), input.files.begin(), input.files.end());
  data.warnings.insert(data.warnings.end(), input.recording.notes.begin(), input.recording.notes.end());
}

/// The frames that `flats` or `darks` names for one distance. A file with such frames of its own gives those.
SharedSource open_references(RetrievalData& data, const Field& field, std::size_t index, std::size_t inputs) {
  std::vector<Field> entries = field.entries();
  if (entries.empty()) return nullptr;
  if (inputs > 1 && entries.size() > 1) {
    if (entries.size() != inputs) entries[0].fail("give it once for all distances, or once for each");
    entries = {entries[index]};
  }
  Words names;
  for (const Field& entry : entries) names.push_back(entry.path().string());
  const Input input = entries[0].explain([&] { return open_input(names); });
  record(data, field.node().key, input, names);
  const Scan& own = input.recording.scan;
  if (field.node().key == "darks") return own.darks ? own.darks : input.recording.stored;
  std::vector<SharedSource> flats;
  for (const FlatSeries& series : own.flats) flats.push_back(series.frames);
  return flats.empty() ? input.recording.stored : concatenate(flats);
}

void add_references(RetrievalData& data, Scan& scan, const Field& settings, std::size_t index,
                    std::size_t inputs) {
  if (const SharedSource flats = open_references(data, settings["flats"], index, inputs))
    scan.flats = {{flats, 0}};
  if (const SharedSource after = open_references(data, settings["flats_after"], index, inputs))
    scan.flats.push_back({after, scan.projections->frames() - 1.0});
  if (const SharedSource darks = open_references(data, settings["darks"], index, inputs)) scan.darks = darks;
  if (scan.flats.empty() && settings["dead_pixels"])
    settings["dead_pixels"].fail("dead pixels are found in the flats, and there are none");
}

void select(RetrievalData& data, const Field& field) {
  const int frames = data.scans[0].projections->frames();
  const Words parts = split(field.text(), ':');
  const auto part = [&](std::size_t i, std::int64_t otherwise) {
    if (i >= parts.size() || trim(parts[i]).empty()) return otherwise;
    const auto value = to_integer(parts[i]);
    if (!value || parts.size() > 3)
      field.fail(quote(field.text()), " is not FIRST:END:STEP, such as 100:200 or ::10");
    return *value < 0 && i < 2 ? *value + frames : *value;
  };
  const std::int64_t first = part(0, 0);
  const std::int64_t end = parts.size() == 1 ? first + 1 : std::min<std::int64_t>(part(1, frames), frames);
  const std::int64_t step = std::min<std::int64_t>(part(2, 1), frames);
  if (first < 0 || first >= std::min<std::int64_t>(end, frames) || step < 1)
    field.fail(quote(field.text()), " selects none of the ", counted(frames, "frame"),
               ", which count from 0");
  data.first_frame = static_cast<int>(first);
  data.frame_step = static_cast<int>(step);
  std::vector<int> indices;
  std::vector<double> angles;
  for (int index = data.first_frame; index < end; index += data.frame_step) {
    indices.push_back(index);
    if (!data.angles_deg.empty()) angles.push_back(data.angles_deg[index]);
  }
  data.angles_deg = angles;
  for (Scan& scan : data.scans) {
    if (scan.projections->frames() != frames) field.fail("all distances need the same number of frames");
    scan.projections = select_frames(scan.projections, indices);
    for (FlatSeries& flats : scan.flats)
      flats.position = (flats.position - data.first_frame) / data.frame_step;
  }
}

/// What the experiment file says wins over what the data's own files do.
RetrievalDefaults defaults_from(const ExperimentOutline& outline, const std::vector<Input>& inputs) {
  const io::Acquisition& first = inputs[0].recording.acquisition;
  RetrievalDefaults defaults = outline.defaults;
  if (!defaults.pixel_size) defaults.pixel_size = first.pixel_size;
  defaults.notes = inputs[0].recording.notes;
  defaults.inputs.resize(inputs.size());
  if (defaults.spectrum.empty() && first.energy) defaults.spectrum = {{*first.energy}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const io::Acquisition& own = inputs[i].recording.acquisition;
    if (outline.defaults.inputs.size() != inputs.size()) defaults.inputs[i].distance = own.distance;
    defaults.inputs[i].source_distance = outline.has_source ? outline.cone_distance : own.source_distance;
  }
  return defaults;
}

/// The experiment that a simulated input came with, under the sections of the config.
Node load_experiment(const RetrievalRequest& request, const std::vector<Node>& overrides) {
  const Path own = request.inputs.empty() ? Path() : experiment_of(expand_distances(request.inputs[0])[0]);
  Node root = own.empty() ? Node{.origin = {Origin::Kind::assignment, "--set"}} : load_yaml(own);
  if (!request.simulated.empty()) root = request.simulated.load();
  if (!request.config.empty()) {
    Node config = request.config.load();
    check_top_level(Field(config));
    for (Node& section : config.children) {
      if (section.has_value()) root.put(std::move(section));
    }
  }
  for (const Node& value : overrides) assign(root, value);
  check_top_level(Field(root));
  return root;
}

/// Arrays that a caller lends: {scans: [{projections, flats, darks}, ...], experiment}.
void read_lent_scans(const Field& lent, RetrievalRequest& request) {
  const auto frames = [](const Field& field) {
    return field ? std::make_shared<MemoryFrames>(field.node().array) : nullptr;
  };
  for (const Field& arrays : lent["scans"].entries()) {
    Scan& scan =
        request.in_memory.emplace_back(Scan{frames(arrays["projections"]), {}, frames(arrays["darks"])});
    if (arrays["flats"]) scan.flats = {{frames(arrays["flats"]), 0}};
  }
  if (lent["experiment"])
    request.simulated.root = parse_yaml(lent["experiment"].text(), {.name = "experiment"});
}

}  // namespace

Option inputs_option(Words& names, Presence presence) {
  const std::string help =
      io::format_names() + " files, file.h5:/path, a quoted pattern, a folder, or a simulation";
  return Option("inputs", names, list_of(text()), help, presence).spelt("INPUT");
}

Options RetrievalRequest::options(Presence inputs_presence) {
  Option frames = inputs_option(inputs, inputs_presence);
  frames.read = [this, names = frames.read](const Field& field) {
    field.is_map() ? read_lent_scans(field, *this) : names(field);
  };
  const Option file("config", config, experiment_source(),
                    "An experiment file, for what the flags leave out");
  return Options{frames, file} + retrieval_arguments(arguments);
}

std::vector<SharedSource> RetrievalData::projections() const {
  std::vector<SharedSource> each(scans.size());
  std::ranges::transform(scans, each.begin(), &Scan::projections);
  return each;
}

Words RetrievalData::all_warnings() const {
  Words all = warnings;
  for (const Words& more : {inspect_levels(scans[0]), advice_on(settings.retrieval)})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::vector<NamedOutput> RetrievalData::outputs() const {
  return definition_of(settings.retrieval.method).outputs(settings.retrieval);
}

io::Parameters RetrievalData::record(Extent padded) const {
  io::Parameters list = settings.record(padded);
  list.insert(list.end(), sources.begin(), sources.end());
  return list;
}

void require_one_for_one(const Retrieval& retrieval, std::string_view use) {
  const RetrievalMethod& method = definition_of(retrieval.method);
  require(method.group(retrieval) <= 1 && method.outputs(retrieval).size() <= 1, use,
          " needs one image from each frame, which the method ", method.name, " does not give");
}

RetrievalData gather(const RetrievalRequest& request, const std::vector<Node>& overrides,
                     Precision precision) {
  Node root = load_experiment(request, overrides);
  const Field experiment(root);
  const Field settings = experiment["retrieval"];
  check_retrieval_keys(settings);
  overlay(settings.node(), request.arguments);

  RetrievalData data;
  const ExperimentOutline outline = read_outline(experiment);
  const std::size_t distances_in_file = outline.defaults.inputs.size();
  const Field angles = settings["angles"];
  const io::Hdf5Paths paths{"", settings["image_key"] ? settings["image_key"].text() : "",
                            angles && !is_quantity(angles) ? angles.text() : ""};
  std::vector<Input> inputs;
  for (const Scan& scan : request.in_memory)
    inputs.emplace_back().recording = {"memory", scan.projections, scan};
  if (inputs.empty()) {
    for (const Words& names : group_inputs(request.inputs, settings, distances_in_file)) {
      record(data, "input", inputs.emplace_back(open_input(names, paths)), names);
      if (!inputs.back().recording.scan.projections)
        throw InputError(names[0], " holds only flats and darks, and no projection");
    }
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    add_references(data, data.scans.emplace_back(inputs[i].recording.scan), settings, i, inputs.size());

  RetrievalDefaults defaults = defaults_from(outline, inputs);
  defaults.dispensable = request.dispensable;
  // Simulations each know their own geometry.
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (distances_in_file == inputs.size() || inputs[i].experiment.empty()) break;
    Node other = load_yaml(inputs[i].experiment);
    defaults.inputs[i] = defaults_from(read_outline(Field(other)), {inputs[i]}).inputs[0];
  }
  data.settings = read_retrieval(settings, defaults);
  data.settings.retrieval.precision = precision;

  const int frames = data.scans[0].projections->frames();
  data.angles_deg = inputs[0].recording.acquisition.angles_deg;
  if (data.angles_deg.empty() && std::ssize(outline.angles_deg) == frames)
    data.angles_deg = outline.angles_deg;
  if (angles && is_quantity(angles)) {
    data.angles_deg.resize(frames);
    const double range = in(angles.quantity<Angle>(), units::deg);
    for (int i = 0; i < frames; ++i) data.angles_deg[i] = range * i / frames;
  }
  if (settings["frames"]) select(data, settings["frames"]);

  data.sources.emplace_back("tables and masks", identity_of(data.settings.files));
  data.sources.emplace_back("frames", concat(data.scans[0].projections->frames(), " from ", data.first_frame,
                                             " in steps of ", data.frame_step));
  data.sources.emplace_back("keys and angles", concat(paths.image_key, " ", angles ? angles.text() : ""));
  data.files.insert(data.files.end(), data.settings.files.begin(), data.settings.files.end());
  if (!request.config.path.empty()) data.files.push_back(request.config.path);
  data.document = std::move(root);
  return data;
}

}  // namespace phaseline::app
