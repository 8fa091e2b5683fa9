#include "apps/commands/simulate/simulate_job.hpp"

#include "apps/commands/simulate/simulation_output.hpp"
#include "apps/jobs/device.hpp"
#include "apps/settings/experiment_file.hpp"
#include "apps/settings/retrieval_settings.hpp"
#include "physics/analysis/simulated_projection.hpp"

namespace phaseline::app {
namespace {

SimulationFormat format_of(const SimulationRequest& request) {
  if (!request.format.empty() && request.format != "tiff" && request.format != "nxtomo") {
    throw InputError("--format: ", quote(request.format), " is not one of tiff, nxtomo");
  }
  if (request.output.empty()) throw InputError("the output folder has no name");
  const auto saves = [&](const char* name) { return std::ranges::count(request.save, name); };
  if (saves("fine") + saves("wavefield") + saves("slices") != std::ssize(request.save)) {
    throw InputError("--save: ", quote(join(request.save, ",")), " is not a list of fine, wavefield, slices");
  }
  return {request.format == "nxtomo", {saves("fine") > 0, saves("wavefield") > 0}, saves("slices") > 0};
}

/// Writes what was chosen automatically into the document.
void record_choices(const Field& root, const SimulationPlan& plan) {
  const Sampling& sampling = plan.sampling;
  const Field section = root["simulation"];
  section["supersampling"].set(concat(sampling.supersampling));
  section["time_steps"].set(concat(sampling.time_steps));
  if (const auto tile = plan.experiment.numerics.tile; tile || sampling.tile != sampling.detector) {
    section["tile"].set(concat(tile.value_or(std::max(sampling.tile.width, sampling.tile.height))));
  }
  make_portable(root);
}

std::string document_for_distance(Node root, const SimulationPlan& plan, std::size_t index) {
  const Field distance = Field(root)["detector"]["distance"];
  distance.set(std::string(distance.entries()[index].text()));
  Field(root)["simulation"]["seed"].set(concat(plan.experiment.numerics.seed));
  return to_yaml(root);
}

/// Over distances and ranks, but for the frames made, which stay this rank's. It warns of what they show.
SimulationReport sum_up(const std::vector<SimulationPlan>& plans,
                        const std::vector<SimulationReport>& reports, Words advice,
                        const JobOptions& options) {
  SimulationReport total{.fused = reports[0].fused};
  for (std::size_t i = 0; i < plans.size(); ++i) {
    const SimulationReport report{team_total(options.team, reports[i].tally),
                                  std::ranges::max(options.team.gather(reports[i].largest_phase_step))};
    std::ranges::copy_if(advice_on(plans[i], report), std::back_inserter(advice),
                         [&](const std::string& text) { return std::ranges::count(advice, text) == 0; });
    total.tally.include(report.tally);
    total.frames_made += reports[i].frames_made;
    total.largest_phase_step = std::max(total.largest_phase_step, report.largest_phase_step);
  }
  options.warn(advice);
  return total;
}

void describe_convergence(Summary& summary, Backend& backend, const std::vector<SimulationPlan>& plans) {
  Convergence worst;
  for (const SimulationPlan& plan : plans) {
    const Convergence own = measure_convergence(backend, plan);
    if (own.rms >= worst.rms) worst = own;
  }
  summary.line("discretisation", concat("supersampling ", worst.supersampling, " changes the first frame by ",
                                        format_number(worst.rms, 2), " of the beam (RMS), and ",
                                        format_number(worst.largest, 2), " at most"));
  summary.number("discretisation_error_rms", worst.rms);
  summary.number("discretisation_error_max", worst.largest);
}

/// An experiment, read and planned for a device.
struct Simulation {
  Simulation(const SimulationRequest& request, const JobOptions& options) {
    std::future<Device> waking = options.wake_device();
    document = request.experiment.load(options.overrides);
    const Field root(document);

    timed(options.run.timings, "read experiment", [&] { file = read_experiment(root); });
    file.experiment.numerics.precision = options.precision;

    timed(options.run.timings, "start device", [&] { device = waking.get(); });
    const std::size_t memory = std::ranges::min(options.team.gather(simulation_memory(*device.backend)));
    plans = root.explain([&] { return make_plans(file, memory); });
    record_choices(root, plans[0]);
  }

  [[nodiscard]] Summary describe(const SimulationReport& total, bool converge,
                                 const JobOptions& options) const {
    Summary summary;
    describe_device(summary, device.description, *device.backend, options.precision);
    describe_plan(summary, plans);
    describe_range(summary, file.experiment.counts() ? "counts" : "intensity", "", total.tally.range());
    summary.number("largest_phase_step_rad", total.largest_phase_step);
    summary.number("saturated_pixels", static_cast<double>(total.tally.saturated));
    if (converge && options.team.rank == 0) describe_convergence(summary, *device.backend, plans);
    return summary;
  }

  Node document;
  ExperimentFile file;
  Device device;
  std::vector<SimulationPlan> plans;
};

}  // namespace

void describe_plan(Summary& summary, const std::vector<SimulationPlan>& plans) {
  const SimulationPlan& plan = *std::ranges::max_element(
      plans, {}, [](const SimulationPlan& one) { return one.experiment.detector.distance; });
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const Spectrum& lines = plan.beam.lines();
  const Energy energy = mean_energy(lines);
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
  summary.line("scan", concat(counted(scan.projections, "projection"), " of ", to_text(sampling.detector),
                              ", ", counted(scan.flats, "flat"), ", ", counted(scan.darks, "dark"),
                              plans.size() > 1 ? concat(", at each of ", plans.size(), " distances") : ""));
  const std::size_t tiles = sampling.tiles().size();
  summary.line(
      "grid",
      concat(to_text(sampling.grid), ", supersampling ", sampling.supersampling,
             experiment.numerics.padded ? "" : ", periodic",
             tiles > 1 ? concat(", for each of ", tiles, " tiles") : "",
             sampling.time_steps > 1 ? concat(", ", sampling.time_steps, " moments an exposure") : ""));
  summary.number("energy_kev", in(energy, units::keV));
  summary.number("energies", static_cast<double>(lines.size()));
  summary.number("spectrum_error", plan.beam.reduction_error());
  if (experiment.counts()) summary.number("photons", plan.beam.photons());
  summary.number("supersampling", sampling.supersampling);
  summary.numbers("grid",
                  {static_cast<double>(sampling.grid.width), static_cast<double>(sampling.grid.height)});
  summary.number("tiles", static_cast<double>(tiles));
  summary.number("time_steps", sampling.time_steps);
  describe_regime(summary, fresnel_number(experiment.sample_pixel_size(), energy,
                                          experiment.geometry().effective_distance()));
}

Summary run_simulate(const SimulationRequest& request, const JobOptions& options) {
  const Stopwatch watch;
  const SimulationFormat format = format_of(request);
  Simulation simulation(request, options);
  const std::vector<SimulationPlan>& plans = simulation.plans;
  ExperimentFile& file = simulation.file;

  const std::string stated = to_yaml(simulation.document);
  io::Parameters job{
      {"files", identity_of(file.files)},
      {"output", concat(name_of(options.precision), " precision", format.nxtomo ? " in NXtomo" : "", " with ",
                        join(request.save, ","))}};
  for (const std::string& line : split(stated, '\n')) job.emplace_back("experiment", trim(line));
  if (!request.experiment.path.empty()) file.files.push_back(request.experiment.path);
  const int units = SimulationOutput::units_for(file.experiment, format);
  Staging staging(options.applied_to({request.output, true, is_simulation_entry, "preview.png", file.files}),
                  job, units * static_cast<int>(plans.size()));

  std::vector<SimulationReport> reports(plans.size());
  const auto work = [&] {
    const TeamRun run(options, staging);
    for (std::size_t i = 0; i < plans.size(); ++i) {
      SimulationOutput output(staging, plans.size() > 1 ? concat("distance_", i) : "",
                              units * static_cast<int>(i), plans[i], format);
      reports[i] = simulate(*simulation.device.backend, plans[i], output, format.extras, run.options());
      if (format.slices)
        timed(options.run.timings, "slices",
              [&] { output.write_slices(*simulation.device.backend, run.options()); });
    }
  };
  const bool is_named = staging.complete(work, [&] {
    io::write_file(staging.data() / "experiment.yaml", stated);
    if (plans.size() == 1) return;
    for (std::size_t i = 0; i < plans.size(); ++i)
      io::write_file(staging.data() / concat("distance_", i) / "experiment.yaml",
                     document_for_distance(simulation.document, plans[i], i));
    io::write_file(staging.data() / "preview.png",
                   io::read_file(staging.data() / "distance_0" / "preview.png", 1U << 30U));
  });
  const SimulationReport total = sum_up(plans, reports, file.notes, options);

  Summary summary = simulation.describe(total, request.converge, options);
  describe_output(summary, request.output, ", with the preview " + (request.output / "preview.png").string(),
                  is_named);
  summary.text("preview", (request.output / "preview.png").string());
  summary.flag("fused", total.fused);
  describe_time(summary, total.frames_made,
                SimulationOutput::units_for(file.experiment, {}) * static_cast<int>(plans.size()),
                watch.seconds(), options);
  return summary;
}

SimulationInMemory simulate_in_memory(const SimulationRequest& request, const JobOptions& options) {
  const Simulation simulation(request, options);
  const SimulationPlan& first = simulation.plans[0];
  const ScanPlan& scan = first.experiment.scan;
  const double frames = static_cast<double>(simulation.plans.size()) *
                        (scan.darks + scan.flats + scan.projections * (1.0 + first.truth_layers));
  const double bytes = frames * static_cast<double>(Image::bytes_for(first.sampling.detector,
                                                                     real_type(options.precision), 1));
  if (bytes > static_cast<double>(available_host_bytes()))
    throw MemoryError("the scan needs ", format_bytes(bytes), " of memory; name an output folder");
  SimulationInMemory result{.experiment = to_yaml(simulation.document)};
  std::vector<SimulationReport> reports;
  for (const SimulationPlan& plan : simulation.plans)
    reports.push_back(
        result.distances.emplace_back(simulate(*simulation.device.backend, plan, options.run)).report);
  for (int layer = 0; layer < first.truth_layers; ++layer)
    result.materials.push_back(first.experiment.materials[first.layer_materials[layer]].name);
  result.summary = simulation.describe(sum_up(simulation.plans, reports, simulation.file.notes, options),
                                       request.converge, options);
  return result;
}

}  // namespace phaseline::app
