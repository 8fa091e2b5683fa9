#include "apps/commands/command.hpp"
#include "apps/commands/validate/verdict.hpp"
#include "apps/jobs/sinks.hpp"
#include "apps/report/report.hpp"
#include "apps/scans/inputs.hpp"
#include "apps/settings/types.hpp"
#include "core/io/tiff.hpp"
#include "physics/analysis/search.hpp"

namespace phaseline::app {
namespace {

/// The warnings of the best point in full, and one line for any that only others have.
Words point_warnings(const std::vector<Outcome>& outcomes, int best) {
  Words warnings = outcomes[best].warnings;
  // The same warning has other numbers at another point.
  const auto is_known = [&](const std::string& text) {
    const std::string opening = text.substr(0, text.find_first_of("0123456789"));
    return std::ranges::any_of(warnings, [&](const std::string& own) { return own.starts_with(opening); });
  };
  const auto others = std::ranges::count_if(
      outcomes, [&](const Outcome& one) { return !std::ranges::all_of(one.warnings, is_known); });
  if (others > 0)
    warnings.push_back(concat("the report has a note on the method at ", counted(others, "other point")));
  return warnings;
}

std::string name_of_result(const Validation& validation) {
  return validation.in_slices ? "slice.tif" : "thickness.tif";
}

void write_best(Study& study, Backend& backend, int best, const Path& folder) {
  io::write_file(folder / "best.yaml", to_yaml(study.document_at(best)));
  const auto [result, truth] = study.images_at(backend, best);
  const Lengths pixel = study.recipe_at(best).retrieval.sample_pixel_size();
  io::Description description = study.validation().in_slices
                                    ? io::Description{"mu", "1/cm", {.pixel_size = Lengths{pixel.x, pixel.x}}}
                                    : io::Description{"thickness", "um", {.pixel_size = pixel}};
  description.parameters = {{"point", study.sweep().describe(best)}};
  io::write_tiff(folder / name_of_result(study.validation()), result, description);
  const Image residual(truth.extent(), truth.type());
  with_real(precision_for(truth.type()), [&, &minuend = result, &subtrahend = truth]<class Real>(Real) {
    std::ranges::transform(minuend.pixels<Real>(), subtrahend.pixels<Real>(), residual.data<Real>(),
                           std::minus<>());
  });
  description.quantity = "residual";
  io::write_tiff(folder / "residual.tif", residual, description);
}

/// The outcome of every point of the sweep, at each step that the search takes. Given the same outcomes it
/// takes the same steps, so a run that is resumed retraces them from its notes.
std::vector<Outcome> explore(Study& study, const std::function<Outcome(int point)>& outcome_of) {
  std::vector<Outcome> outcomes;
  const auto least_of_new_points = [&] {
    const std::vector<int> order = study.running_order(static_cast<int>(outcomes.size()));
    outcomes.resize(study.sweep().points());
    double least = HUGE_VAL;
    for (const int point : order) {
      outcomes[point] = outcome_of(point);
      outcomes[point].round_as_tabulated();
      least = std::min(least, cost_of(study.validation(), outcomes[point]));
    }
    return least;
  };
  if (study.sweep().searched.empty()) {
    least_of_new_points();
    return outcomes;
  }
  study.forget_steps();
  find_minimum(static_cast<int>(study.sweep().searched.size()), [&](const std::vector<double>& shares) {
    study.add_step(shares);
    return least_of_new_points();
  });
  return outcomes;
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
    return Options{experiment_option(experiment_),
                   output_option(output_, "DIR", "The folder to write", required),
                   {"sweep", axes_, assignments("--sweep", usage),
                    "Vary a key over a,b,c or FROM:TO:STEPS[:log], besides validation.sweep"},
                   {"optimize", spans_,
                    assignments("--optimize", "KEY=FROM:TO, such as detector.distance=1cm:3m"),
                    "Search a key's range for the best value, besides validation.optimize"},
                   {"in_slices", in_slices_, boolean(), "Judge a scan by a slice, and not by a projection"}} +
           validation_arguments(arguments_) +
           Options{{"max_rmse", quantity<Length>().form, read_limit,
                    "Exit with 1 if the best RMS error is above this: 0.5um"}};
  }

  Summary run(Job& job) override {
    require(output_ != Path(), "the output folder has no name");
    job.wake_device();
    Node document = experiment_.load(job.overrides);
    overlay_arguments(Field(document)["validation"]);
    io::Parameters record{{"validation", concat(name_of(job.precision), " precision")}};
    for (const std::string& line : split(to_yaml(document), '\n'))
      record.emplace_back("experiment", trim(line));
    Study study(std::move(document), job.precision);
    require(!max_rmse_um_ || !study.validation().in_slices,
            "--max-rmse is a thickness, so it has no meaning in slices");
    record.emplace_back("files", identity_of(study.files()));
    const Sweep& sweep = study.sweep();
    output_ ? into_folder(job, study, record) : into_memory(job, study);

    Summary summary = verdict_ ? conclude(job, study.validation()) : Summary();
    if (sweep.axes.empty())
      summary.line("note", "nothing is swept; try --sweep ",
                   is_differential(study.recipe_at(0).retrieval.method)
                       ? "detector.psf_fwhm=1px,2px"
                       : "retrieval.delta_beta=300:5000:25:log");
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
  /// A key that an argument varies in one way is no longer varied in the other.
  void overlay_arguments(const Field& section) const {
    const auto vary = [&](const std::vector<Node>& keys, const std::string& way, const std::string& other) {
      for (const Node& key : keys) {
        section[way][key.key].node() = key;
        if (Node* varied = section.node().find(other)) varied->erase(key.key);
      }
    };
    vary(axes_, "sweep", "optimize");
    vary(spans_, "optimize", "sweep");
    if (in_slices_) section["in"].set(*in_slices_ ? "slices" : "projections");
    for (const Node& argument : arguments_.children) section[argument.key].node() = argument;
  }

  Outcome run_point(Job& job, Study& study, int point) {
    job.heed_stop();
    ++made_;
    return study.run(job.backend(), point, job.run);
  }

  void reach_verdict(Job& job, Study& study) {
    const int best = best_of(study.validation(), outcomes_);
    const bool has_gain = std::isfinite(outcomes_[best].feature_cnr);
    verdict_ =
        judge(study, outcomes_, has_gain ? study.run_in_contact(job.backend(), best, job.run) : std::nullopt);
    job.warn(point_warnings(outcomes_, best));
  }

  void into_memory(Job& job, Study& study) {
    outcomes_ = explore(study, [&](int point) {
      job.observer().progress(made_, study.most_points());
      return run_point(job, study, point);
    });
    job.observer().progress(made_, made_);
    // As for a folder, so that the summary, which counts the simulations, is the same with or without one.
    study.images_at(job.backend(), best_of(study.validation(), outcomes_));
    reach_verdict(job, study);
    if (job.shows_report) report_ = report_on(study, "");
  }

  [[nodiscard]] std::string report_on(const Study& study, const std::string& signature) const {
    const std::string name =
        experiment_.path.empty() ? "an experiment" : experiment_.path.filename().string();
    return make_report(name, study.validation(), outcomes_, *verdict_).to_html(signature);
  }

  [[nodiscard]] Destination destination_for(const Study& study, const Team& team) const {
    Destination destination = folder_of(
        *output_,
        {"report.html", "results.csv", "best.yaml", name_of_result(study.validation()), "residual.tif"},
        study.files());
    if (!experiment_.path.empty()) destination.inputs.push_back(experiment_.path);
    // Runs of neighbours, so that few ranks repeat a simulation. Each step of a search waits for the one
    // before, so the first rank takes them all.
    destination.owners.resize(study.most_points());
    const std::vector<int> order = study.running_order();
    for (int i = 0; i < std::ssize(order); ++i)
      destination.owners[order[i]] = i * team.size / study.most_points();
    return destination;
  }

  void into_folder(Job& job, Study& study, const io::Parameters& record) {
    const Staging& staging = job.stage(destination_for(study, job.team), record, study.most_points());
    const auto noted = [&](int point) {
      return Outcome::from_text(io::read_file(staging.note_of(point), 1U << 28U));
    };
    const auto work = [&](const RunOptions& run) {
      const bool is_search = !study.sweep().searched.empty();
      if (staging.is_complete() || (is_search && job.team.rank > 0)) return;
      int visited = 0;
      explore(study, [&](int point) {
        if (staging.is_done(point)) return is_search ? noted(point) : Outcome();
        run.observer->progress(visited++, study.most_points());
        Outcome outcome = run_point(job, study, point);
        io::write_file(staging.note_of(point), outcome.to_text());
        staging.mark_done(point);
        return outcome;
      });
      for (int spare = study.sweep().points(); spare < study.most_points(); ++spare) staging.mark_done(spare);
    };
    const auto finish = [&] {
      outcomes_ = explore(study, noted);
      write_best(study, job.backend(), best_of(study.validation(), outcomes_), staging.data());
      reach_verdict(job, study);
      io::write_file(staging.data() / "results.csv", to_csv(study.validation(), outcomes_));
      io::write_file(staging.data() / "report.html", report_on(study, staging.signature()));
    };
    job.complete(work, [&] { job.timed("report", finish); });
    if (verdict_ || !job.is_complete() || job.team.follows()) return;

    // Of a job that had finished before, only the table is left.
    const Path table = *output_ / "results.csv";
    const std::vector<Outcome> rows = read_outcomes(table, study.validation().in_slices);
    outcomes_ = explore(study, [&](int point) {
      require(point < std::ssize(rows), table.string(),
              " has changed since it was written; --overwrite makes it again");
      return rows[point];
    });
    reach_verdict(job, study);
  }

  [[nodiscard]] Summary conclude(const Job& job, const Validation& validation) const {
    job.warn(verdict_->warnings);
    Summary summary = verdict_->summary;
    const double error = outcomes_[verdict_->best].mean.rmse_um;
    if (max_rmse_um_ && !(error <= *max_rmse_um_))
      summary.failure =
          concat("the best RMS error, ", error, " um, is above the limit of ", *max_rmse_um_, " um");
    summary["passed"] = summary.failure.empty();
    summary.details["results"] = to_rows(validation, outcomes_);
    summary.details["report"] = report_;
    return summary;
  }

  DocumentSource experiment_;
  std::optional<Path> output_;
  std::vector<Node> axes_;
  std::vector<Node> spans_;
  std::optional<bool> in_slices_;
  Node arguments_;
  std::optional<double> max_rmse_um_;

  /// Both are empty for a process that leaves the verdict to another.
  std::vector<Outcome> outcomes_;
  std::optional<Verdict> verdict_;
  int made_ = 0;
  /// For a caller that shows it, and has named no folder.
  std::string report_;
};

}  // namespace

CommandKind commands::validate() {
  return {.name = "validate",
          .purpose = "Error, contrast to noise and resolution, over a sweep or a search",
          .example = "configs/sphere.yaml -o sweep/ --sweep retrieval.delta_beta=500:5000:25:log",
          .make = make<Validate>};
}

}  // namespace phaseline::app
