#include "apps/scans/retrieval_data.hpp"

#include "apps/scans/folder_scan.hpp"
#include "apps/scans/references.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/tomography_settings.hpp"
#include "apps/settings/types.hpp"
#include "physics/correction/levels.hpp"
#include "physics/retrieval/background.hpp"
#include "physics/retrieval/differential/reference.hpp"

namespace phaseline::app {
namespace {

/// One group of names for each distance.
std::vector<Words> group_inputs(const Words& names, const Field& settings, std::size_t distances_in_file) {
  const Words expanded = names.size() == 1 ? expand_distances(names[0]) : names;
  const bool all_simulated = std::ranges::all_of(
      expanded, [](const std::string& name) { return io::simulated_projections(name).has_value(); });
  const Field given = settings[settings["fresnel_number"] ? "fresnel_number" : "distance"];
  const std::size_t distances = given ? given.entries().size() : distances_in_file;
  if (distances < 2 && !all_simulated) return {names};
  std::vector<Words> groups;
  for (const std::string& name : expanded) groups.push_back({name});
  return groups;
}

void append(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

/// What the user gives for one distance.
struct GivenReferences {
  References flats;
  References flats_after;
  References darks;
  References flat_darks;

  [[nodiscard]] std::array<const References*, 4> all() const {
    return {&flats, &flats_after, &darks, &flat_darks};
  }
};

std::vector<GivenReferences> open_given(const Field& settings, std::size_t distances,
                                        const io::Opening& opening) {
  std::vector<GivenReferences> given;
  for (std::size_t i = 0; i < distances; ++i) {
    const auto open = [&](const char* key) { return open_references(settings[key], i, distances, opening); };
    given.push_back({open("flats"), open("flats_after"), open("darks"), open("flat_darks")});
  }
  return given;
}

Input open_projections(RetrievalData& data, const Words& names, const io::Opening& opening,
                       const std::string& layout) {
  Input input = open_input(names, opening, layout);
  const io::Recording& recording = input.recording;
  require(recording.scan.projections != nullptr, names[0], " holds only flats and darks, and no projection",
          recording.layout == "names" ? by_hand : "");
  std::string datasets;
  for (const std::string& name : names) datasets += dataset_of(name);
  data.sources.emplace_back("input", identity_of(input.files) + datasets);
  record_links(data.sources, recording.linked_files);
  append(data.files, input.files);
  append(data.files, recording.linked_files);
  append(data.warnings, recording.notes);
  return input;
}

/// What the user gives replaces what the input has.
void add_references(RetrievalData& data, Input& input, const GivenReferences& given) {
  for (const References* one : given.all()) {
    append(data.sources, one->record);
    append(data.files, one->files);
    append(data.warnings, one->notes);
  }
  Scan& scan = input.recording.scan;
  if (given.flats.frames) scan.flats = {{given.flats.frames, 0}};
  if (given.flats_after.frames)
    scan.flats.push_back({given.flats_after.frames, scan.projections->frames() - 1.0});
  if (given.darks.frames) scan.darks = given.darks.frames;
  if (given.flats.frames || given.flat_darks.frames) input.flat_darks = given.flat_darks.frames;
}

void settle_angles(RetrievalData& data, const Field& field, const io::Recording& recording,
                   const ExperimentOutline& outline) {
  const int frames = recording.scan.projections->frames();
  data.angles_deg = given_angles(field, frames, data.group());
  if (const auto file = angle_file_in(field)) {
    io::Recording listed;
    io::take_angles(listed, data.angles_deg, *file);
    data.angles_deg = listed.acquisition.angles_deg;
    append(data.warnings, listed.notes);
    data.files.push_back(*file);
    record_links(data.sources, {*file});
  }
  if (data.angles_deg.empty()) data.angles_deg = recording.acquisition.angles_deg;
  if (data.angles_deg.empty() && std::ssize(outline.angles_deg) == frames)
    data.angles_deg = outline.angles_deg;
}

/// The flats' positions are for the caller to move.
void keep_frames(RetrievalData& data, const std::vector<int>& indices) {
  const auto keep = [&indices](std::vector<double>& values) {
    if (values.empty()) return;
    for (std::size_t i = 0; i < indices.size(); ++i) values[i] = values[indices[i]];
    values.resize(indices.size());
  };
  keep(data.angles_deg);
  for (Scan& scan : data.scans) {
    scan.projections = select_frames(scan.projections, indices);
    keep(scan.flux);
  }
}

void select(RetrievalData& data, const Field& field) {
  const int frames = data.scans[0].projections->frames();
  const Rows chosen = read_selection(field, frames, "frame");
  const int group = data.group();
  if (group > 1 && (chosen.step != 1 || chosen.first % group != 0 || chosen.count % group != 0))
    field.fail("must select whole series of ", group, " steps, such as 0:", group);
  data.first_frame = chosen.first;
  data.frame_step = chosen.step;
  std::vector<int> indices;
  for (int index = data.first_frame; index <= chosen.last(); index += data.frame_step)
    indices.push_back(index);
  for (Scan& scan : data.scans) {
    if (scan.projections->frames() != frames) field.fail("all distances need the same number of frames");
    for (FlatSeries& flats : scan.flats)
      flats.position = (flats.position - data.first_frame) / data.frame_step;
  }
  keep_frames(data, indices);
}

/// What the experiment file says wins over what the data's own files do.
RetrievalDefaults defaults_from(const ExperimentOutline& outline, const std::vector<Input>& inputs) {
  const io::Acquisition& first = inputs[0].recording.acquisition;
  RetrievalDefaults defaults = outline.defaults;
  if (!defaults.pixel_size) defaults.pixel_size = first.pixel_size;
  // One pixel stands for live frames that are still to come.
  const Extent frame = inputs[0].recording.scan.projections->format().extent;
  defaults.frame = frame.area() > 1 ? std::optional(frame) : std::nullopt;
  defaults.notes = inputs[0].recording.notes;
  defaults.inputs.resize(inputs.size());
  if (defaults.spectrum.empty() && first.energy) defaults.spectrum = {{*first.energy}};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const io::Acquisition& own = inputs[i].recording.acquisition;
    if (outline.defaults.inputs.size() != inputs.size()) defaults.inputs[i].distance = own.distance;
    const bool is_stated = outline.has_source && (outline.cone_distances.size() < 2 ||
                                                  outline.cone_distances.size() == inputs.size());
    defaults.inputs[i].source_distance = is_stated ? outline.cone_distance(i) : own.source_distance;
  }
  return defaults;
}

/// The experiment that a simulated input came with, under the sections of the config.
Node load_experiment(const RetrievalRequest& request, const std::vector<Node>& overrides) {
  const Path own = request.inputs.empty() ? Path() : experiment_of(expand_distances(request.inputs[0])[0]);
  Node root = own.empty() ? Node{.origin = {Origin::Kind::assignment, "--set"}} : load_yaml(own);
  if (!request.simulated.empty()) root = request.simulated[0];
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

/// Simulations each know their own geometry. All else is taken from the first, so they should agree in it.
/// Returns warnings.
Words take_own_geometries(RetrievalDefaults& defaults, const std::vector<Input>& inputs,
                          std::vector<Node> experiments) {
  for (const Input& input : inputs) {
    if (input.experiment.empty()) break;
    experiments.push_back(load_yaml(input.experiment));
  }
  const auto shown = [](std::optional<Lengths> size) {
    return lengths(not_negative).show(size.value_or(Lengths{}));
  };
  std::vector<RetrievalDefaults> each;
  Words warnings;
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    const RetrievalDefaults& own =
        each.emplace_back(defaults_from(read_outline(Field(experiments[i])), {inputs[i]}));
    defaults.inputs[i] = own.inputs[0];
    const Energy energy = mean_energy(own.spectrum);
    const Energy first = mean_energy(each[0].spectrum);
    require(std::abs(in(energy, first) - 1) < 1e-3, "the simulations are at ", to_text(first, 4), " and at ",
            to_text(energy, 4), ", but the distances of one retrieval share their energy");
    require(shown(own.pixel_size) == shown(each[0].pixel_size),
            "the simulations differ in their pixel size, which the distances of one retrieval share");
    if (shown(own.psf_fwhm) != shown(each[0].psf_fwhm) || own.sample_materials != each[0].sample_materials)
      warnings = {
          "the simulations differ in their blur or their materials, and those of the first are taken for "
          "all"};
  }
  return warnings;
}

/// What a caller lends: {scans: [{projections, flats, darks}, ...], experiments: [...]}.
void read_lent_scans(const Field& lent, RetrievalRequest& request) {
  for (const Field& arrays : lent["scans"].entries()) {
    Scan& scan = request.in_memory.emplace_back(
        Scan{arrays["projections"].node().array, {}, arrays["darks"].node().array});
    if (arrays["flats"]) scan.flats = {{arrays["flats"].node().array, 0}};
  }
  for (const Field& experiment : lent["experiments"].entries())
    request.simulated.push_back(experiment.node().from({.name = "experiment"}));
}

}  // namespace

Option inputs_option(Words& names, Presence presence) {
  const std::string help =
      io::format_names() + " files, file.h5:/path, a quoted pattern, a folder, or a simulation";
  return Option("inputs", names, list_of(text()), help, presence).spelt("INPUT");
}

Options InputForm::options() {
  Words layouts = layout_names();
  layouts.emplace_back();
  return grouped("Frames",
                 {{"layout", layout, word(layouts),
                   "Of a scan's folder, where there is a doubt; plain reads all its files as one stack"},
                  {"raw", raw, text("WxH[xC]:TYPE"),
                   "The frames of files with no header, or of standard input: 2048x2048:uint16"}});
}

Options RetrievalRequest::options(Presence inputs_presence) {
  Option frames = inputs_option(inputs, inputs_presence);
  frames.read = [this, names = frames.read](const Field& field) {
    field.is_map() ? read_lent_scans(field, *this) : names(field);
  };
  const Option file("config", config, experiment_source(),
                    "An experiment file, for what the flags leave out");
  return Options{frames, file} + retrieval_arguments(arguments) + form.options();
}

std::vector<int> RetrievalData::leave_out(const std::set<int>& numbers) {
  std::vector<int> indices;
  std::vector<int> kept;
  std::vector<int> gone;
  for (int index = 0; index < scans[0].projections->frames(); ++index) {
    const int number = first_frame + index * frame_step;
    if (numbers.contains(number)) {
      gone.push_back(index);
    } else {
      indices.push_back(index);
      kept.push_back(number);
    }
  }
  if (gone.empty()) return kept;
  require(!kept.empty(), "every frame is skipped");
  for (std::size_t i = 0; i < gone.size(); ++i) {
    require(gone.size() % group() == 0 && gone[i] % group() == static_cast<int>(i % group()) &&
                gone[i] / group() == gone[i - i % group()] / group(),
            "frames can only be skipped in whole series of ", group(), " steps");
  }
  for (Scan& scan : scans) {
    require(scan.projections->frames() == scans[0].projections->frames(),
            "all distances need the same number of frames");
    for (FlatSeries& flats : scan.flats)
      flats.position -= static_cast<double>(std::ranges::lower_bound(gone, flats.position) - gone.begin());
  }
  keep_frames(*this, indices);
  return kept;
}

std::vector<SharedSource> RetrievalData::projections() const {
  std::vector<SharedSource> each(scans.size());
  std::ranges::transform(scans, each.begin(), &Scan::projections);
  return each;
}

int RetrievalData::group() const {
  return definition_of(settings.retrieval.method).group(settings.retrieval);
}

std::vector<double> RetrievalData::angles_of_results() const { return mean_of_groups(angles_deg, group()); }

Region RetrievalData::window() const {
  return settings.retrieval.region.value_or(Region{{}, scans[0].projections->format().extent});
}

void RetrievalData::orient(Tomography& tomography) const {
  tomography.angles_deg = angles_of_results();
  tomography.flipped_left_right = orientation.flipped_left_right;
  tomography.flipped_up_down = orientation.flipped_up_down;
  if (const auto offset = orientation.axis_offset_px)
    tomography.expected_axis_px =
        (scans[0].projections->format().extent.width - 1) / 2.0 + *offset - window().origin.x;
}

Words RetrievalData::notes_on_levels() const {
  return inspect_levels(scans[0], settings.retrieval.corrections.empty_beam.has_value());
}

Words RetrievalData::all_warnings() const {
  Words all = warnings;
  const Retrieval& retrieval = settings.retrieval;
  if (retrieval.method == Method::ctf && retrieval.fresnel_number() < holographic_limit &&
      !has_room_for_background(scans[0].projections->format().extent))
    all.push_back(
        "the frames are too small for ctf to level their background, so the slowest variations of the phase "
        "are uncertain");
  for (const Words& more : {notes_on_levels(), advice_on(retrieval)})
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

RetrievalData gather(const RetrievalRequest& request, const std::vector<Node>& overrides, Precision precision,
                     int threads) {
  Node root = load_experiment(request, overrides);
  const Field experiment(root);
  const Field settings = experiment["retrieval"];
  check_retrieval_keys(settings);
  overlay(settings.node(), request.arguments);
  if (request.amend) request.amend(experiment);

  RetrievalData data;
  const ExperimentOutline outline = read_outline(experiment);
  keep_defaults_begun_with(request.begun_with, outline.defaults, settings);
  const std::size_t distances_in_file = outline.defaults.inputs.size();
  const Field angles = settings["angles"];
  const bool names_dataset = angles && !angles.is_list() && !is_quantity(angles) && !angle_file_in(angles);
  if (names_dataset && (angles.text().ends_with(".txt") || angles.text().ends_with(".csv")))
    angles.fail(angles.text(), ": no such file");
  io::Opening opening{.raw = read_raw_format(request.form.raw)};
  const std::vector<Words> groups = request.in_memory.empty()
                                        ? group_inputs(request.inputs, settings, distances_in_file)
                                        : std::vector<Words>();
  const std::vector<GivenReferences> given =
      open_given(settings, groups.size() + request.in_memory.size(), opening);
  for (const GivenReferences& of_distance : given) {
    for (const References* one : of_distance.all()) append(data.references, one->plain_files);
  }
  for (const Path& file : data.references) opening.references.insert(std::filesystem::weakly_canonical(file));
  opening.paths = {"", settings["image_key"] ? settings["image_key"].text() : "",
                   names_dataset ? angles.text() : ""};

  std::vector<Input> inputs;
  for (const Scan& scan : request.in_memory)
    inputs.emplace_back().recording = {"memory", scan.projections, scan};
  for (const Words& names : groups)
    inputs.push_back(open_projections(data, names, opening, request.form.layout));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    add_references(data, inputs[i], given[i]);
    if (inputs[i].recording.scan.flats.empty() && settings["dead_pixels"])
      settings["dead_pixels"].fail("dead pixels are found in the flats, and there are none");
  }

  RetrievalDefaults defaults = defaults_from(outline, inputs);
  defaults.dispensable = request.dispensable;
  if (distances_in_file != inputs.size())
    append(data.warnings, take_own_geometries(defaults, inputs, request.simulated));
  data.settings = read_retrieval(settings, defaults);
  data.settings.retrieval.precision = precision;

  for (const Input& input : inputs) {
    ReviewedScan reviewed = review(input.recording.scan, input.flat_darks, data.settings.review,
                                   data.settings.retrieval.corrections.average, threads);
    data.scans.push_back(std::move(reviewed.scan));
    append(data.changes, reviewed.changes);
    append(data.warnings, reviewed.warnings);
  }
  settle_pattern(data.settings.retrieval, data.scans[0]);
  if (const int frames = data.scans[0].projections->frames();
      !request.only_gives_size && frames % data.group() != 0) {
    throw InputError("the input has ", counted(frames, "frame"), ", which is no whole number of series of ",
                     data.group(), " steps; if the flats repeat their series, give --steps");
  }
  const auto is_grating = [](const Field& optic) {
    return optic["shape"].is("grating") || optic["shape"].is("mask") || optic["shape"].is("membrane");
  };
  if (definition_of(data.settings.retrieval.method).retrieves_phase &&
      std::ranges::any_of(experiment["optics"].items(), is_grating))
    data.warnings.emplace_back(
        "this experiment has a grating in the beam, whose contrast the method takes for the sample's own, so "
        "the values are wrong wherever the sample refracts; stepping, speckle, edge-illumination and "
        "single-grid use it");
  const io::Recording& first = inputs[0].recording;
  data.layout = first.layout;
  data.quantity = first.quantity;
  data.history = first.history;
  data.findings = first.findings;
  data.orientation = first.acquisition.orientation;
  settle_angles(data, angles, first, outline);
  if (settings["frames"]) select(data, settings["frames"]);
  for (std::size_t i = 0; i < groups.size(); ++i) require_written(*data.scans[i].projections);

  if (!data.changes.empty()) data.sources.emplace_back("flats and darks", join(data.changes, ", "));
  if (!request.form.raw.empty() && !groups.empty()) data.sources.emplace_back("raw", request.form.raw);
  data.sources.emplace_back("tables and masks", identity_of(data.settings.files));
  data.sources.emplace_back("frames", concat(data.scans[0].projections->frames(), " from ", data.first_frame,
                                             " in steps of ", data.frame_step));
  data.sources.emplace_back("keys and angles",
                            concat(opening.paths.image_key, " ", angles ? join(angles.parts(), ",") : ""));
  data.files.insert(data.files.end(), data.settings.files.begin(), data.settings.files.end());
  if (!request.config.path.empty()) data.files.push_back(request.config.path);
  data.document = std::move(root);
  return data;
}

}  // namespace phaseline::app
