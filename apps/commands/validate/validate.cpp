#include "apps/commands/command.hpp"
#include "apps/commands/validate/study.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/report/report.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/types.hpp"
#include "core/io/tiff.hpp"

namespace phaseline::app {
namespace {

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
  io::Description description{"thickness", "um", {.pixel_size = retrieval.sample_pixel_size()}};
  description.parameters = {{"point", study.sweep().describe(best)}};
  io::write_tiff(folder / "thickness.tif", thickness, description);
  const Image residual(truth.extent(), truth.type());
  with_real(retrieval.precision, [&, &minuend = thickness, &subtrahend = truth]<class Real>(Real) {
    std::ranges::transform(minuend.pixels<Real>(), subtrahend.pixels<Real>(), residual.data<Real>(),
                           std::minus<>());
  });
  description.quantity = "residual";
  io::write_tiff(folder / "residual.tif", residual, description);
}

/// Retrieves at each point of the sweep, compares with the truth, and writes a table and a report.
class Validate final : public Command {
 public:
  Options options() override {
    // A bare number is in micrometres, since the column that it limits is rmse_um.
    const auto read_limit = [this](const Field& limit) {
      max_rmse_um_ = to_number(limit.text()) ? limit.number({0, 1e12})
                                             : in(limit.quantity<Length>(not_negative), units::um);
    };
    const std::string usage =
        "KEY=VALUES, such as detector.distance=2cm,5cm or retrieval.delta_beta=300:5000:25:log";
    return {experiment_option(experiment_),
            output_option(output_, "DIR", "The folder to write", required),
            {"sweep", axes_, assignments("--sweep", usage),
             "Vary a key over a,b,c or FROM:TO:STEPS[:log], besides validation.sweep"},
            seeds_option(seeds_),
            {"max_rmse", quantity<Length>().form, read_limit,
             "Exit with 1 if the best RMS error is above this: 0.5um"}};
  }

  Summary run(Job& job) override {
    require(output_ != Path(), "the output folder has no name");
    job.wake_device();
    Node document = experiment_.load(job.overrides);
    for (const Node& axis : axes_) Field(document)["validation"]["sweep"][axis.key].node() = axis;
    if (seeds_) Field(document)["validation"]["seeds"].set(concat(*seeds_));
    io::Parameters record{{"validation", concat(name_of(job.precision), " precision")}};
    for (const std::string& line : split(to_yaml(document), '\n'))
      record.emplace_back("experiment", trim(line));
    Study study(std::move(document), job.precision);
    record.emplace_back("files", identity_of(study.files()));
    const Sweep& sweep = study.sweep();
    output_ ? into_folder(job, study, record) : into_memory(job, study);

    Summary summary = outcomes_.empty() ? Summary() : conclude(job, sweep);
    if (sweep.axes.empty())
      summary.line("note", "nothing is swept; try --sweep retrieval.delta_beta=300:5000:25:log");
    job.describe_device(summary);
    summary["simulations"] = study.simulations();
    if (output_) {
      job.describe_output(summary, *output_, ", with the report " + (*output_ / "report.html").string());
    } else {
      summary.add({{"output", nullptr}, {"complete", true}});
    }
    job.describe_time(summary, made_, sweep.points(), "point");
    return summary;
  }

 private:
  Outcome run_point(Job& job, Study& study, int point) {
    job.heed_stop();
    ++made_;
    return study.run(job.backend(), point, job.run);
  }

  void into_memory(Job& job, Study& study) {
    outcomes_.resize(study.sweep().points());
    for (const int point : study.running_order()) outcomes_[point] = run_point(job, study, point);
    const int best = judge(study.sweep(), outcomes_).best;
    // As for a folder, so that the summary, which counts the simulations, is the same with or without one.
    study.images_at(job.backend(), best);
    job.warn(point_warnings(outcomes_, best));
  }

  void into_folder(Job& job, Study& study, const io::Parameters& record) {
    const Sweep& sweep = study.sweep();
    const std::vector<int> order = study.running_order();
    Destination destination =
        folder_of(*output_, {"report.html", "results.csv", "best.yaml", "thickness.tif", "residual.tif"},
                  study.files());
    if (!experiment_.path.empty()) destination.inputs.push_back(experiment_.path);
    // Runs of neighbours, so that few ranks repeat a simulation.
    destination.owners.resize(order.size());
    for (int i = 0; i < sweep.points(); ++i)
      destination.owners[order[i]] = i * job.team.size / sweep.points();
    const Staging& staging = job.stage(destination, record, sweep.points());

    const auto work = [&](const RunOptions& run) {
      for (int i = 0; i < sweep.points(); ++i) {
        if (staging.is_done(order[i])) continue;
        run.observer->progress(i, sweep.points());
        io::write_file(staging.note_of(order[i]), run_point(job, study, order[i]).to_text());
        staging.mark_done(order[i]);
      }
    };
    const auto finish = [&] {
      for (int point = 0; point < sweep.points(); ++point)
        outcomes_.push_back(Outcome::from_text(io::read_file(staging.note_of(point), 1U << 28U)));
      const Verdict verdict = judge(sweep, outcomes_);
      const std::string name =
          experiment_.path.empty() ? "an experiment" : experiment_.path.filename().string();
      io::write_file(staging.data() / "results.csv", to_csv(sweep, outcomes_));
      io::write_file(staging.data() / "report.html",
                     make_report(name, sweep, outcomes_, verdict).to_html(staging.signature()));
      write_best(study, job.backend(), verdict.best, staging.data());
      job.warn(point_warnings(outcomes_, verdict.best));
    };
    job.complete(work, [&] { job.timed("report", finish); });
    // Of a job that had finished before, only the table is left.
    if (outcomes_.empty() && job.is_complete() && !job.team.follows())
      outcomes_ = read_outcomes(*output_ / "results.csv", sweep);
  }

  Summary conclude(const Job& job, const Sweep& sweep) {
    round_as_tabulated(outcomes_);
    const Verdict verdict = judge(sweep, outcomes_);
    job.warn(verdict.warnings);
    Summary summary = verdict.summary;
    const double error = outcomes_[verdict.best].mean.rmse_um;
    if (max_rmse_um_ && !(error <= *max_rmse_um_))
      summary.failure =
          concat("the best RMS error, ", error, " um, is above the limit of ", *max_rmse_um_, " um");
    summary["passed"] = summary.failure.empty();
    summary.details["results"] = to_rows(sweep, outcomes_);
    return summary;
  }

  DocumentSource experiment_;
  std::optional<Path> output_;
  std::vector<Node> axes_;
  std::optional<int> seeds_;
  std::optional<double> max_rmse_um_;

  /// Empty for a process that leaves the verdict to another.
  std::vector<Outcome> outcomes_;
  int made_ = 0;
};

}  // namespace

CommandKind commands::validate() {
  return {.name = "validate",
          .purpose = "Retrieval against ground truth, over a sweep",
          .example = "configs/sphere.yaml -o sweep/ --sweep retrieval.delta_beta=500:5000:25:log",
          .make = make<Validate>};
}

}  // namespace phaseline::app
