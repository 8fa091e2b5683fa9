// Which δ/β fits the frames.
#include "apps/commands/tune/tuning.hpp"
#include "apps/settings/experiment_file.hpp"
#include "physics/analysis/edge_kinds.hpp"
#include "physics/retrieval/retrieve.hpp"

namespace phaseline::app {
namespace {

/// To three digits, without an exponent.
std::string rounded(double value) { return format_number(rounded_to_digits(value, 3)); }

/// With the blur that the settings state, or else the experiment.
Retrieval with_known_blur(Retrieval retrieval, Node document) {
  const RetrievalDefaults defaults = read_outline(Field(document)).defaults;
  if (Field(document)["retrieval"]["psf_fwhm"] || !defaults.psf_fwhm) return retrieval;
  const double distance = retrieval.geometries[0].distance.value();
  retrieval.psf_fwhm = {
      std::hypot(defaults.psf_fwhm->x.value(), defaults.source_angle_x * distance) * units::m,
      std::hypot(defaults.psf_fwhm->y.value(), defaults.source_angle_y * distance) * units::m};
  return retrieval;
}

std::string with_interval(const EdgeKind& kind) {
  const auto [low, high] = kind.interval();
  return concat(rounded(kind.delta_beta), " (90% interval ", rounded(low), " to ", rounded(high), ")");
}

void describe_kinds(Summary& verdict, const std::vector<EdgeKind>& kinds, const CorrectedFrames& frames,
                    Offset origin) {
  verdict["edge_kinds"] = Json::array();
  for (const EdgeKind& kind : kinds) {
    Json facts{{"delta_beta", kind.delta_beta}, {"interval", kind.interval()}};
    std::string where = "at edges with no empty beam beside them";
    if (kind.place) {
      const Offset place{origin.x + kind.place->x, origin.y + kind.place->y};
      facts.update({{"column", place.x}, {"row", place.y}, {"frame", frames.numbers[kind.frame]}});
      where = concat("as at the edge near column ", place.x, ", row ", place.y,
                     frames.numbers.size() > 1 ? concat(" of frame ", frames.numbers[kind.frame]) : "");
    }
    verdict["edge_kinds"].push_back(facts);
    if (kinds.size() > 1)
      verdict.line(concat("kind ", verdict["edge_kinds"].size()), with_interval(kind), ", ", where);
  }
}

}  // namespace

Tuning tune_ratio(Job& job, const RetrievalData& data, const CorrectedFrames& frames,
                  const std::string& series) {
  Retrieval found = without_corrections(data);
  const EdgeSurvey survey =
      survey_edges(job.backend(), frames.images, with_known_blur(found, data.document), job.observer());
  const std::vector<EdgeKind>& kinds = survey.kinds;
  const double own = data.settings.knows(Fact::material) ? found.delta_beta : unknown;
  Tuning tuning;
  Report& report = tuning.report;
  Summary& verdict = report.verdict;
  verdict.add({{"delta_beta", nullptr}, {"delta_beta_interval", nullptr}, {"noise", survey.votes.noise}});
  if (kinds.empty()) {
    verdict.line("delta/beta", "cannot tell: ", survey.doubt);
  } else {
    verdict.line("delta/beta", with_interval(kinds[0]), ", where the edge fringes vanish",
                 kinds.size() > 1 ? concat("; the best known of ", kinds.size(), " kinds of edge") : "");
    verdict.add({{"delta_beta", kinds[0].delta_beta}, {"delta_beta_interval", kinds[0].interval()}});
    Field(tuning.estimate)["delta_beta"].set(format_number(kinds[0].delta_beta, 4));
  }
  describe_kinds(verdict, kinds, frames, data.window().origin);
  if (std::isfinite(own))
    verdict.line("given", format_number(own, 4),
                 data.settings.material.empty() ? "" : " for " + data.settings.material);
  verdict.line("noise", format_number(100 * survey.votes.noise, 2), "% of the beam");
  tuning.conclude(survey.doubt);
  job.warn(definition_of(found.method).advice(found));
  if (!kinds.empty()) job.warn(advice_on(kinds[0]));

  // A slice takes every frame, so a scan gets fewer.
  const int steps = can_be_sliced(data) ? 13 : 25;
  const double best = kinds.empty() ? 300 : kinds[0].delta_beta;
  double span = kinds.empty() ? 30 : 8;
  for (const EdgeKind& kind : kinds)
    span = std::max({span, 2 * kind.delta_beta / best, 2 * best / kind.delta_beta});
  tuning.set_series("delta_beta",
                    series.empty() ? concat(best / span, ":", best * span, ":", steps, ":log") : series,
                    best);
  report.marks = {{"delta_beta", own, "given"}};
  for (std::size_t i = 1; i < kinds.size(); ++i)
    report.marks.push_back({"delta_beta", kinds[i].delta_beta, concat("kind ", i + 1)});
  Report::Column& fringed =
      report.columns.emplace_back(Report::Column{"Share of edge pixels with a fringe", "fringed_share"});
  for (const double ratio : report.axes[0].numbers) {
    fringed.values.push_back(survey.votes.fringed_share(ratio));
    found.delta_beta = ratio;
    tuning.shown.push_back(found);
  }
  if (survey.votes.votes.empty()) return tuning;
  report.plots = {{.title = "Where each edge pixel loses its fringe",
                   .x_label = "δ/β",
                   .y_label = "Pixels",
                   .x = survey.votes.ratios,
                   .lines = {{"votes", survey.votes.votes}},
                   .logarithmic_x = true}};
  return tuning;
}

}  // namespace phaseline::app
