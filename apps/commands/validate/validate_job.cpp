#include "apps/commands/validate/validate_job.hpp"

#include "apps/commands/validate/verdict.hpp"
#include "apps/report/report.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

bool is_validation_entry(const std::string& name) {
  return std::ranges::count(Words{"report.html", "results.csv", "best.yaml", "thickness.tif", "residual.tif"},
                            name) > 0;
}

/// The warnings of the best point in full, and one line for any that only others have.
Words point_warnings(const std::vector<Outcome>& outcomes, int best) {
  Words warnings = outcomes[best].warnings;
  const auto others = std::ranges::count_if(
      outcomes, [&](const Outcome& one) { return !one.warnings.empty() && one.warnings != warnings; });
  if (others > 0)
    warnings.push_back(concat("the report has a note on the method at ", counted(others, "other point")));
  return warnings;
}

Report make_report(const std::string& name, const Sweep& sweep, const std::vector<Outcome>& outcomes,
                   const Verdict& verdict) {
  Report report{.title = "Validation of " + name,
                .verdict = verdict.summary,
                .warnings = verdict.warnings,
                .axes = sweep.axes,
                .best = verdict.best};
  for (const MetricInfo& info : metric_infos) {
    Report::Column& column = report.columns.emplace_back(Report::Column{info.label});
    for (const Outcome& outcome : outcomes) {
      column.values.push_back(outcome.mean.*info.value);
      column.spreads.push_back(outcome.spread.*info.value);
    }
  }
  Report::Column dose{"Dose (Gy)"};
  for (const Outcome& outcome : outcomes) {
    dose.values.push_back(outcome.dose_gy);
    report.scenes.push_back(outcome.scene);
    report.notes.push_back(join(outcome.warnings, "; "));
  }
  if (std::isfinite(outcomes[verdict.best].dose_gy)) report.columns.push_back(dose);
  report.marks = {{"retrieval.delta_beta", outcomes[verdict.best].own_delta_beta, "the material's own"}};
  return report;
}

void write_best(Study& study, Backend& backend, int best, const Path& folder) {
  io::write_file(folder / "best.yaml", to_yaml(study.document_at(best)));
  const auto [thickness, truth] = study.images_at(backend, best);
  const Retrieval& retrieval = study.retrieval_at(best);
  io::Description description{"thickness",
                              "um",
                              {.pixel_size = retrieval.sample_pixel_size()},
                              {{"point", study.sweep().describe(best)}}};
  io::write_tiff(folder / "thickness.tif", thickness, description);
  const Image residual(truth.extent(), truth.type());
  with_real(retrieval.precision, [&, &minuend = thickness, &subtrahend = truth]<class Real>(Real) {
    std::ranges::transform(minuend.pixels<Real>(), subtrahend.pixels<Real>(), residual.data<Real>(),
                           std::minus<>());
  });
  description.quantity = "residual";
  io::write_tiff(folder / "residual.tif", residual, description);
}

}  // namespace

ValidationResult run_validate(const ValidationRequest& request, const JobOptions& options) {
  const Stopwatch watch;
  Timings* timings = options.run.timings;
  if (request.output.empty()) throw InputError("the output folder has no name");
  std::future<Device> waking = options.wake_device();
  Node document = request.experiment.load(options.overrides);
  for (const std::string& assignment : request.sweeps) add_to_sweep(Field(document), assignment);
  if (request.seeds) Field(document)["validation"]["seeds"].set(concat(*request.seeds));
  io::Parameters job{{"validation", concat(name_of(options.precision), " precision")}};
  for (const std::string& line : split(to_yaml(document), '\n')) job.emplace_back("experiment", trim(line));
  Study study(std::move(document), options.precision);
  const Sweep& sweep = study.sweep();
  job.emplace_back("files", identity_of(study.files()));
  Device device;
  timed(timings, "start device", [&] { device = waking.get(); });

  const std::vector<int> order = study.running_order();
  Destination destination =
      options.applied_to({request.output, true, is_validation_entry, "report.html", study.files()});
  if (!request.experiment.path.empty()) destination.inputs.push_back(request.experiment.path);
  // Runs of neighbours, so that few ranks repeat a simulation.
  destination.owners.resize(order.size());
  for (int i = 0; i < sweep.points(); ++i)
    destination.owners[order[i]] = i * options.team.size / sweep.points();
  Staging staging(destination, job, sweep.points());

  int made = 0;
  const auto work = [&] {
    const TeamRun run(options, staging);
    Observer nobody;
    Observer& observer = run.options().observer != nullptr ? *run.options().observer : nobody;
    for (int i = 0; i < sweep.points(); ++i) {
      if (staging.is_done(order[i])) continue;
      if (observer.should_stop()) throw Interrupted("interrupted");
      observer.progress(i, sweep.points());
      io::write_file(staging.note_of(order[i]), study.run(*device.backend, order[i], timings).to_text());
      staging.mark_done(order[i]);
      ++made;
    }
  };
  const auto finish = [&] {
    std::vector<Outcome> outcomes(sweep.points());
    for (int point = 0; point < sweep.points(); ++point)
      outcomes[point] = Outcome::from_text(io::read_file(staging.note_of(point), 1U << 28U));
    const Verdict verdict = judge(sweep, outcomes);
    const std::string name =
        request.experiment.path.empty() ? "an experiment" : request.experiment.path.filename().string();
    io::write_file(staging.data() / "results.csv", to_csv(sweep, outcomes));
    io::write_file(staging.data() / "report.html",
                   make_report(name, sweep, outcomes, verdict).to_html(staging.signature()));
    write_best(study, *device.backend, verdict.best, staging.data());
    options.warn(point_warnings(outcomes, verdict.best));
  };
  const bool is_named = staging.complete(work, [&] { timed(timings, "report", finish); });

  ValidationResult result;
  Summary& summary = result.summary;
  if (is_named && !options.team.follows()) {
    // From the table, which is all that a resumed or a shared job has.
    const std::vector<Outcome> outcomes = read_outcomes(request.output / "results.csv", sweep);
    const Verdict verdict = judge(sweep, outcomes);
    summary = verdict.summary;
    options.warn(verdict.warnings);
    const double error = outcomes[verdict.best].mean.rmse_um;
    if (request.max_rmse_um && !(error <= *request.max_rmse_um))
      result.failure =
          concat("the best RMS error, ", error, " um, is above the limit of ", *request.max_rmse_um, " um");
    summary.flag("passed", result.failure.empty());
  }
  if (sweep.axes.empty())
    summary.line("note", "nothing is swept; try --sweep retrieval.delta_beta=300:5000:25:log");
  describe_device(summary, device.description, *device.backend, options.precision);
  summary.number("simulations", study.simulations());
  describe_output(summary, request.output, ", with the report " + (request.output / "report.html").string(),
                  is_named);
  describe_time(summary, made, sweep.points(), watch.seconds(), options, "point");
  return result;
}

double read_error_limit(const Field& limit) {
  return to_number(limit.text()) ? limit.number(0, 1e12) : in(limit.not_negative<Length>(), units::um);
}

}  // namespace phaseline::app
