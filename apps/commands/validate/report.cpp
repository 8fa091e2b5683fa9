// The page of a study.
#include "apps/commands/validate/verdict.hpp"

namespace phaseline::app {
namespace {

using OutcomeReader = std::function<double(const Outcome&)>;

std::vector<double> each_of(const std::vector<Outcome>& outcomes, const OutcomeReader& read) {
  std::vector<double> values(outcomes.size());
  std::ranges::transform(outcomes, values.begin(), read);
  return values;
}

/// The objective's comes first, since the heat map starts with that.
std::vector<Report::Column> columns_of(const Validation& validation, const std::vector<Outcome>& outcomes) {
  const std::string unit = concat(" (", unit_of_errors(validation), ")");
  const auto plain = [&](const std::string& label, double Outcome::*member) {
    return Report::Column{.label = label, .values = each_of(outcomes, member)};
  };
  const auto metric = [&](const std::string& label, double Metrics::*member) {
    return Report::Column{
        .label = label,
        .values = each_of(outcomes, [&](const Outcome& one) { return one.mean.*member; }),
        .spreads = each_of(outcomes, [&](const Outcome& one) { return one.spread.*member; })};
  };
  Report::Column error = metric("RMS error" + unit, &Metrics::rmse_um);
  error.is_logarithmic = true;
  Report::Column cnr = metric("Contrast to noise", &Metrics::cnr);
  if (validation.feature) {
    cnr.values = each_of(outcomes, &Outcome::feature_cnr);
    cnr.spreads = each_of(outcomes, &Outcome::feature_cnr_spread);
  }
  std::vector columns{error, cnr, plain("Resolution (µm)", &Outcome::resolution_um)};
  std::swap(columns[0], columns[static_cast<int>(validation.objective)]);
  columns.push_back(plain("RMS bias" + unit, &Outcome::rms_bias));
  if (outcomes[0].rms_noise > 0) columns.push_back(plain("RMS noise" + unit, &Outcome::rms_noise));
  if (!validation.feature)
    columns.insert(columns.end(),
                   {metric("SSIM", &Metrics::ssim), metric("Leftover fringe", &Metrics::fringe)});
  columns.push_back(validation.dose ? plain("Photons a pixel", &Outcome::photons)
                                    : plain("Mean dose (Gy)", &Outcome::mean_dose_gy));
  return columns;
}

Plot trade_plot(const Validation& validation, const std::vector<Outcome>& outcomes) {
  const std::vector<double> cnr =
      each_of(outcomes, [&](const Outcome& one) { return cnr_of(validation, one); });
  std::vector<double> front(cnr.size(), unknown);
  for (const int point : best_trades(validation, outcomes)) front[point] = cnr[point];
  return {.title = "What contrast to noise costs in resolution",
          .x_label = "Resolution (µm)",
          .y_label = "Contrast to noise",
          .x = each_of(outcomes, &Outcome::resolution_um),
          .lines = {{"every point", cnr}, {"the best trades", front}},
          .logarithmic_x = true,
          .is_of_points = true};
}

Plot search_plot(const Sweep& sweep, std::size_t index, const Report::Column& merit) {
  const Span& span = sweep.searched[index];
  Plot plot{.title = "The search in " + span.key,
            .x_label = span.unit.empty() ? span.key : concat(span.key, " (", span.unit, ")"),
            .y_label = merit.label,
            .lines = {{merit.label, merit.values}},
            .logarithmic_x = span.logarithmic && span.from > 0,
            .is_of_points = true};
  for (int point = 0; point < sweep.points(); ++point) plot.x.push_back(sweep.number_at(point, index));
  return plot;
}

}  // namespace

Report make_report(const std::string& name, const Validation& validation,
                   const std::vector<Outcome>& outcomes, const Verdict& verdict) {
  const Sweep& sweep = validation.sweep;
  const Outcome& best = outcomes[verdict.best];
  Report report{.title = "Validation of " + name,
                .verdict = verdict.summary,
                .warnings = verdict.warnings,
                .axes = sweep.axes,
                .best = verdict.best,
                .columns = columns_of(validation, outcomes),
                .marks = {{"retrieval.delta_beta", best.own_delta_beta, "the material's own"}},
                .is_search = !sweep.searched.empty()};
  for (std::size_t index = 0; index < sweep.searched.size(); ++index)
    report.plots.push_back(search_plot(sweep, index, report.columns[0]));
  if (outcomes.size() > 1 && (validation.feature || validation.objective != Objective::rmse))
    report.plots.push_back(trade_plot(validation, outcomes));
  for (const Outcome& outcome : outcomes) {
    report.scenes.push_back(outcome.scene);
    report.notes.push_back(join(outcome.warnings, "; "));
  }
  return report;
}

}  // namespace phaseline::app
