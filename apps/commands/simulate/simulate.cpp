#include "apps/commands/simulate/simulate.hpp"

#include <set>

#include "apps/commands/command.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/sections.hpp"
#include "apps/settings/types.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/analysis/convergence.hpp"
#include "physics/simulation/supersampling.hpp"

namespace phaseline::app {
namespace {

void set_along_axes(const Field& field, Extent counts) {
  if (counts.width == counts.height) return field.set(concat(counts.width));
  field.clear();
  field["x"].set(concat(counts.width));
  field["y"].set(concat(counts.height));
}

/// Writes what was chosen automatically into the document. The fastest tiles follow from that.
void record_choices(const Field& root, const SimulationPlan& plan) {
  const Sampling& sampling = plan.sampling;
  const Numerics& numerics = plan.experiment.numerics;
  const Field section = root["simulation"];
  set_along_axes(section["supersampling"], sampling.per_pixel);
  section["time_steps"].set(concat(sampling.time_steps));
  if (plan.orders) section["gratings"].set("orders");
  if (numerics.tile)
    set_along_axes(section["tile"], {*numerics.tile, numerics.tile_y.value_or(*numerics.tile)});
  if (sampling.is_squeezed) set_along_axes(section["tile"], sampling.tile);
  make_portable(root);
}

/// The automatic choice may differ from release to release, so a resumed run keeps the one it began with.
std::optional<int> supersampling_begun_with(const Path& output) {
  constexpr std::string_view key = "experiment = supersampling: ";
  const Words record = record_of_unfinished(output);
  // That of a sum of orders is fixed, and stating it would ask for the wave.
  if (std::ranges::count(record, "experiment = gratings: orders") > 0) return std::nullopt;
  for (const std::string& line : record) {
    if (line.starts_with(key)) return to_integer(line.substr(key.size()));
  }
  return std::nullopt;
}

/// Along x and y for each projection; none if the stage does not wobble.
std::vector<std::array<double, 2>> shifts_um(const Experiment& experiment) {
  std::vector<std::array<double, 2>> shifts;
  for (int i = 0; experiment.scan.wobbles() && i < experiment.scan.projections; ++i) {
    const Lengths shift = experiment.wobble_of(i);
    shifts.push_back({in(shift.x, units::um), in(shift.y, units::um)});
  }
  return shifts;
}

/// Why the fused kernels could not be used.
std::string reason_for_library(const SimulationPlan& plan, bool keeps_wave) {
  const Numerics& numerics = plan.experiment.numerics;
  if (numerics.precision != Precision::float32) return "double precision";
  if (numerics.propagator != Propagator::fresnel) return "the angular spectrum";
  if (keeps_wave) return "a saved wave field";
  if (fused_layout(plan.sampling.grid, numerics.precision)) return "this GPU's shared memory";
  if (!numerics.padded) return "a periodic field of this size";
  return numerics.tile ? "tiles of this size" : "margins this wide";
}

void describe_convergence(Summary& summary, Backend& backend, const std::vector<SimulationPlan>& plans) {
  Convergence worst;
  for (const SimulationPlan& plan : plans) {
    const Convergence own = measure_convergence(backend, plan);
    if (own.rms >= worst.rms) worst = own;
  }
  summary.line("discretisation", "supersampling ", supersampling_text(worst.supersampling),
               " changes the first frame by ", format_number(worst.rms, 2), " of the beam (RMS), and ",
               format_number(worst.largest, 2), " at most");
  summary.add({{"discretisation_error_rms", worst.rms}, {"discretisation_error_max", worst.largest}});
}

class Simulate final : public Command {
 public:
  Options options() override {
    const auto read_extras = [this](const Field& list) {
      for (const Field& entry : list.items()) std::ranges::copy(entry.parts(), std::back_inserter(save_));
      std::erase(save_, "");
      const Words known{"fine",  "wavefield",   "slices",     "volume",
                        "phase", "attenuation", "refraction", "visibility"};
      if (std::ranges::any_of(save_,
                              [&](const std::string& name) { return std::ranges::count(known, name) == 0; }))
        list.fail(quote(join(save_, ",")), " is not a list of ", join(known, ", "));
    };
    return {experiment_option(experiment_),
            output_option(output_, "DIR", "The folder to write", required),
            {"format", format_, word({"tiff", "nxtomo"}), "Folders of frames by default, or one scan.nx"},
            {"save", one_or_many(text("NAME,...").form), read_extras,
             "Also write fine, wavefield, slices, volume, phase, attenuation, refraction or visibility"},
            {"converge", converge_, boolean(),
             "Repeat the first frame on a grid twice as fine, and report the change"}};
  }

  Summary run(Job& job) override {
    require(output_ != Path(), "the output folder has no name");
    require(output_ || (format_.empty() && save_.empty()),
            "format and save have no effect without an output");
    job.wake_device();
    document_ = experiment_.load(job.overrides);
    const Field root(document_);
    job.timed("read experiment", [&] { file_ = read_experiment(root); });
    Numerics& numerics = file_.experiment.numerics;
    numerics.precision = job.precision;
    if (job.resume && output_ && !numerics.supersampling)
      numerics.supersampling = supersampling_begun_with(*output_);
    const std::size_t memory = std::ranges::min(job.team.gather(simulation_memory(job.backend())));
    plans_ = root.explain([&] { return make_plans(file_, memory); });
    record_choices(root, plans_[0]);
    reports_.resize(plans_.size());
    warn_once(job, plans_[0].coherence.advice());  // Before a long wait, not after it.
    return output_ ? into_folder(job) : into_memory(job);
  }

 private:
  [[nodiscard]] std::ptrdiff_t saves(const char* extra) const { return std::ranges::count(save_, extra); }

  void warn_once(const Job& job, const Words& messages) {
    for (const std::string& message : messages) {
      if (warned_.insert(message).second) job.warn({message});
    }
  }

  Summary into_folder(Job& job) {
    const SimulationFormat format{.nxtomo = format_ == "nxtomo",
                                  .extras = {.fine = saves("fine") > 0, .wavefield = saves("wavefield") > 0},
                                  .slices = saves("slices") > 0,
                                  .volume = saves("volume") > 0,
                                  .phase = saves("phase") > 0,
                                  .attenuation = saves("attenuation") > 0,
                                  .refraction = saves("refraction") > 0,
                                  .visibility = saves("visibility") > 0};
    const std::string yaml = to_yaml(document_);
    io::Parameters record{{"files", identity_of(file_.files)},
                          {"output", concat(name_of(job.precision), " precision",
                                            format.nxtomo ? " in NXtomo" : "", " with ", join(save_, ","))}};
    // Frames from a model that blurred behind all optics, or kept them still in flats, must not join these.
    const Experiment& experiment = file_.experiment;
    const Lengths spot = experiment.source.fwhm();
    if (experiment.optics_move() || (!experiment.optics.empty() && (spot.x + spot.y).value() > 0))
      record.emplace_back("model", "each optic sees the source, and moves in the flats");
    for (const std::string& line : split(yaml, '\n')) record.emplace_back("experiment", trim(line));
    if (!experiment_.path.empty()) file_.files.push_back(experiment_.path);
    const int distances = static_cast<int>(plans_.size());
    const int units = SimulationOutput::units_for(file_.experiment, format);
    const auto folder_at = [distances](int i) { return Path(distances > 1 ? concat("distance_", i) : ""); };
    const auto files_of = [=, this](int unit) {
      std::vector<Path> files = SimulationOutput::files_of(plans_[unit / units], format, unit % units);
      for (Path& file : files) file = folder_at(unit / units) / file;
      return files;
    };
    Destination folder{.name = *output_,
                       .is_folder = true,
                       .claims = is_simulation_entry,
                       .preview = "preview.png",
                       .inputs = file_.files,
                       .common_files = {"experiment.yaml"},
                       .files_of = files_of};
    for (int i = 0; i < distances && format.nxtomo; ++i)
      folder.common_files.push_back(folder_at(i) / "scan.nx");
    const Staging& staging = job.stage(folder, record, units * distances);
    const auto work = [&](const RunOptions& run) {
      for (int i = 0; i < distances; ++i) {
        SimulationOutput output(staging, folder_at(i), units * i, plans_[i], format);
        reports_[i] = simulate(job.backend(), plans_[i], output, format.extras, run);
        if (format.slices || format.volume)
          job.timed("slices", [&] { output.write_voxels(job.backend(), run); });
      }
    };
    job.complete(work, [&] {
      io::write_file(staging.data() / "experiment.yaml", yaml);
      if (distances == 1) return;
      for (int i = 0; i < distances; ++i)
        io::write_file(staging.data() / folder_at(i) / "experiment.yaml",
                       to_yaml(document_at_distance(document_, file_, i)));
      io::write_file(staging.data() / "preview.png",
                     io::read_file(staging.data() / folder_at(0) / "preview.png", 1U << 30U));
    });

    Summary summary = describe(job);
    const std::string preview = *output_ / "preview.png";
    job.describe_output(summary, *output_, ", with the preview " + preview);
    summary["preview"] = preview;
    int made = 0;
    for (const SimulationReport& report : reports_) made += report.frames_made;
    job.describe_time(summary, made, SimulationOutput::units_for(file_.experiment, {}) * distances);
    describe_path(summary, job);
    return summary;
  }

  /// Each name has an image for each distance.
  Summary into_memory(Job& job) {
    if (const double bytes = output_bytes(plans_); bytes > static_cast<double>(available_host_bytes()))
      throw MemoryError("the scan needs ", format_bytes(bytes), " of memory; name an output folder");
    std::vector<std::pair<std::string, Image>> images;
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      const SimulationPlan& plan = plans_[i];
      const Simulated scan = simulate(job.backend(), plan, job.run);
      reports_[i] = scan.report;
      images.insert(images.end(),
                    {{"projections", scan.projections}, {"flats", scan.flats}, {"darks", scan.darks}});
      for (int layer = 0; layer < plan.truth_layers; ++layer)
        images.emplace_back("truth/" + plan.experiment.materials[plan.layer_materials[layer]].name,
                            scan.truth[layer]);
    }
    Summary summary = describe(job);
    summary.images = images;
    summary.details["experiment"] = to_yaml(document_);
    for (const SimulationPlan& plan : plans_) {
      const auto [phase, attenuation] = plan.per_micrometre();
      summary.details["phase_per_um"].push_back(phase);
      summary.details["attenuation_per_um"].push_back(attenuation);
      const SimulationPlan::Differential differential = plan.differential_per_micrometre();
      const Lengths pixel = plan.experiment.sample_pixel_size();
      summary.details["refraction_per_um"].push_back(differential.refraction);
      summary.details["dark_field_per_um"].push_back(differential.dark_field);
      summary.details["pixel_um"].push_back({in(pixel.x, units::um), in(pixel.y, units::um)});
      summary.details["shifts_um"].push_back(shifts_um(plan.experiment));
    }
    describe_path(summary, job);
    return summary;
  }

  void describe_path(Summary& summary, const Job& job) const {
    const auto took_library = [](const SimulationReport& report) {
      return report.frames_made > 0 && !report.fused;
    };
    const auto slow = std::ranges::find_if(reports_, took_library);
    const bool ran = std::ranges::any_of(reports_, &SimulationReport::frames_made);
    summary["fused"] = ran && slow == reports_.end();
    if (job.run.timings == nullptr || !ran) return;
    if (plans_[0].orders) return summary.line("  path", "a sum of diffraction orders");
    if (slow == reports_.end()) return summary.line("  path", "fused kernels");
    summary.line("  path", "general, through the FFT library, because of ",
                 reason_for_library(plans_[slow - reports_.begin()], saves("wavefield") > 0));
  }

  /// Sums the reports over distances and ranks, and warns of what they show.
  Summary describe(Job& job) {
    kernels::Tally tally;
    double largest_phase_step = 0;
    warn_once(job, file_.notes);
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      const SimulationReport report{
          .tally = job.total(reports_[i].tally),
          .largest_phase_step = std::ranges::max(job.team.gather(reports_[i].largest_phase_step)),
          .steepest_phase_slope = std::ranges::max(job.team.gather(reports_[i].steepest_phase_slope))};
      warn_once(job, advice_on(plans_[i], report));
      tally.include(report.tally);
      largest_phase_step = std::max(largest_phase_step, report.largest_phase_step);
    }
    Summary summary;
    job.describe_device(summary);
    describe_plan(summary, plans_);
    describe_range(summary, file_.experiment.counts() ? "counts" : "intensity", "", tally.range());
    summary.add({{"largest_phase_step_rad", largest_phase_step}, {"saturated_pixels", tally.saturated}});
    if (converge_ && job.team.rank == 0) describe_convergence(summary, job.backend(), plans_);
    return summary;
  }

  DocumentSource experiment_;
  std::optional<Path> output_;
  std::string format_;
  Words save_;
  bool converge_ = false;

  Node document_;
  ExperimentFile file_;
  std::vector<SimulationPlan> plans_;
  std::vector<SimulationReport> reports_;
  std::set<std::string> warned_;
};

}  // namespace

CommandKind commands::simulate() {
  std::string shapes;
  for (const ShapeKind& shape : shape_kinds())
    shapes += help_line(shape.name, shape.make_reader()->options());
  return {.name = "simulate",
          .purpose = "Detector images and ground truth from an experiment file",
          .example = "configs/sphere.yaml -o sphere/ --set detector.distance=10cm",
          .make = make<Simulate>,
          .notes = "Shapes and their own keys:\n" + shapes + "\n"};
}

const SimulationPlan& farthest_of(const std::vector<SimulationPlan>& plans) {
  return *std::ranges::max_element(
      plans, {}, [](const SimulationPlan& plan) { return plan.experiment.detector.distance; });
}

double output_bytes(const std::vector<SimulationPlan>& plans) {
  const SimulationPlan& plan = plans[0];
  const ScanPlan& scan = plan.experiment.scan;
  const double frames = scan.darks + scan.flats + scan.projections * (1.0 + plan.truth_layers);
  const PixelType type = real_type(plan.experiment.numerics.precision);
  return frames * static_cast<double>(plans.size() * Image::bytes_for(plan.sampling.detector, type, 1));
}

void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans) {
  const SimulationPlan& plan = farthest_of(plans);
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const Spectrum& lines = plan.beam.lines();
  const Energy energy = mean_energy(detected_spectrum(experiment.source, experiment.detector));
  std::string beam = to_text(energy, 5);
  if (experiment.source.spectrum.size() > 1)
    beam += concat(" on average, ", experiment.source.spectrum.size(), " energies");
  if (plan.beam.reduction_error() > 0)
    beam +=
        concat(" reduced to ", lines.size(), " (error ", format_number(plan.beam.reduction_error(), 2), ")");
  if (experiment.counts()) beam += concat("; ", format_number(plan.beam.photons(), 6), " photons a pixel");
  if (experiment.source.cone_distance())
    beam += concat("; magnification ", format_number(experiment.geometry().magnification(), 5));
  summary.line("beam", beam);
  const ScanPlan& scan = experiment.scan;
  summary.line(
      "scan", counted(scan.views(), "projection"), " of ", sampling.detector, ", ",
      counted(scan.flats / scan.steps(), "flat"),
      scan.stepping ? concat(", each in ", counted(scan.steps(), "step"), " of ", scan.stepping->optic) : "",
      ", ", counted(scan.darks, "dark"),
      plans.size() > 1 ? concat(", at each of ", plans.size(), " distances") : "");
  const std::size_t tiles = sampling.tiles().size();
  const int points = plan.coherence.point_count();
  summary.line("grid", sampling.grid, ", supersampling ", supersampling_text(sampling.per_pixel),
               experiment.numerics.padded ? "" : ", periodic",
               tiles > 1 ? concat(", for each of ", tiles, " tiles") : "",
               sampling.time_steps > 1 ? concat(", ", sampling.time_steps, " moments an exposure") : "",
               points > 1 ? concat(", ", points, " points of the source") : "",
               plan.orders ? concat(", the gratings as ", counted(std::ssize(plan.orders->terms()), "term"),
                                    " of their orders")
                           : "");
  if (!experiment.optics.empty()) summary["grating_model"] = plan.orders ? "orders" : "wave";
  summary.add({{"energy_kev", in(energy, units::keV)},
               {"energies", lines.size()},
               {"spectrum_error", plan.beam.reduction_error()}});
  if (experiment.counts()) summary["photons"] = plan.beam.photons();
  summary.add({{"supersampling", sampling.supersampling},
               {"grid", {sampling.grid.width, sampling.grid.height}},
               {"tiles", tiles},
               {"time_steps", sampling.time_steps},
               {"supersampling_xy", {sampling.per_pixel.width, sampling.per_pixel.height}},
               {"source_points", points}});
  describe_regime(summary, fresnel_number(experiment.sample_pixel_size(), energy,
                                          experiment.geometry().effective_distance()));
}

}  // namespace phaseline::app
