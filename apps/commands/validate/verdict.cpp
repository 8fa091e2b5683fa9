#include "apps/commands/validate/verdict.hpp"

#include <numeric>

namespace phaseline::app {
namespace {

constexpr double tolerated_share = 0.1;
constexpr double passed_over = 1e100;

std::string name_of_merit(const Validation& validation) {
  switch (validation.objective) {
    case Objective::cnr: return "contrast to noise";
    case Objective::resolution: return "resolution";
    case Objective::rmse: break;
  }
  return "error";
}

/// The strongest filter that the sample's own constants call for.
double warranted_delta_beta(const Outcome& outcome) {
  return std::fmax(outcome.own_delta_beta, outcome.interface_delta_beta);
}

/// Above 1 if a point is too blurred to count. A stronger filter raises any contrast to noise, so unless a
/// resolution is asked for, it must be no stronger than is warranted.
double excess_blur(const Validation& validation, const Outcome& outcome) {
  if (validation.resolution) return outcome.resolution_um / in(*validation.resolution, units::um);
  const bool is_guarded =
      validation.objective == Objective::cnr && validation.sweep.varies("retrieval.delta_beta");
  return is_guarded ? outcome.delta_beta / ((1 + tolerated_share) * warranted_delta_beta(outcome)) : 0;
}

/// Writes the verdict on the best point, line by line.
class Judge {
 public:
  Judge(const Study& study, const std::vector<Outcome>& outcomes)
      : study_(&study),
        validation_(&study.validation()),
        outcomes_(&outcomes),
        verdict_{best_of(*validation_, outcomes)},
        best_(&outcomes[verdict_.best]) {}

  Verdict run(const std::optional<Outcome>& contact) && {
    const Sweep& sweep = validation_->sweep;
    summary().add({{"best", Json::object()}, {"within_10_percent", Json::object()}});
    for (std::size_t index = 0; index < sweep.searched.size(); ++index) judge_span(index);
    for (std::size_t index = sweep.first_swept_axis(); index < sweep.axes.size(); ++index) judge_axis(index);
    if (validation_->feature) describe_feature(contact);
    describe_resolution();
    describe_error();
    describe_dose();
    if (std::isfinite(best_->own_delta_beta) &&
        std::abs(best_->delta_beta / best_->own_delta_beta - 1) > 1e-4) {
      summary().line("delta/beta", format_number(best_->delta_beta, 4), " here; the material's own is ",
                     format_number(best_->own_delta_beta, 4));
    }
    summary().add(best_->numbers(validation_->in_slices));
    return std::move(verdict_);
  }

 private:
  Summary& summary() { return verdict_.summary; }
  void warn(const auto&... parts) { verdict_.warnings.push_back(concat(parts...)); }
  [[nodiscard]] double merit_at(int point) const { return merit_of(*validation_, (*outcomes_)[point]); }
  [[nodiscard]] bool is_good(int point) const {
    const bool is_passed_over = excess_blur(*validation_, (*outcomes_)[point]) > 1;
    const double best = merit_at(verdict_.best);
    return point == verdict_.best ||
           (!is_passed_over && std::abs(merit_at(point) - best) <= tolerated_share * std::abs(best));
  }

  [[nodiscard]] std::string measure(double value, double spread, const std::string& unit = "") const {
    if (!std::isfinite(value)) return "undefined";
    return concat(format_number(value, 3), best_->seeds > 1 ? " ± " + format_number(spread, 2) : "", unit);
  }
  [[nodiscard]] std::string measure(double Metrics::*metric, const std::string& unit = "") const {
    return measure(best_->mean.*metric, best_->spread.*metric, unit);
  }
  static std::string length(double um) {
    return std::isfinite(um) ? to_text(um * units::um, 3) : "undefined";
  }

  void describe_key(const std::string& key, const std::string& value, const Words& good,
                    const std::string& others) {
    const std::string merit = name_of_merit(*validation_);
    summary().line(key, value,
                   others.empty() ? "; no other value tried is within 10% of its " + merit
                                  : concat("; within 10% of its ", merit, " ", others));
    summary()["best"][key] = to_number(value) ? Json(*to_number(value)) : Json(value);
    summary()["within_10_percent"][key] = good;
  }

  void warn_of_bound(const std::string& key, const std::string& value) {
    warn("the best ", key, " lies on a bound, at the end of its range, so a better one may lie beyond ",
         value);
    summary()["on_bound"].push_back(key);
  }

  void judge_axis(std::size_t index) {
    const Sweep& sweep = validation_->sweep;
    const Axis& axis = sweep.axes[index];
    const int best = sweep.coordinates(verdict_.best)[index];
    const auto point_at = [&](int position) {
      std::vector<int> at = sweep.coordinates(verdict_.best);
      at[index] = position;
      return sweep.point_at(at);
    };
    Words good;
    int first = best;
    int last = best;
    bool matters = false;
    for (int position = 0; position < axis.size(); ++position) {
      if (is_good(point_at(position))) good.push_back(axis.labels[position]);
      matters = matters || merit_at(point_at(position)) != merit_at(verdict_.best);
    }
    while (first > 0 && is_good(point_at(first - 1))) --first;
    while (last + 1 < axis.size() && is_good(point_at(last + 1))) ++last;
    const bool is_ordered = !axis.numbers.empty() && (std::ranges::is_sorted(axis.numbers) ||
                                                      std::ranges::is_sorted(axis.numbers, std::greater<>()));
    if (is_ordered) good = {axis.labels[first], axis.labels[last]};
    const std::string range =
        is_ordered ? concat("from ", good[0], " to ", good[1]) : "at " + join(good, ", ");
    describe_key(axis.key, axis.labels[best], good,
                 (is_ordered ? first == last : good.size() == 1) ? "" : range);
    if (axis.numbers.empty()) summary()["best"][axis.key] = axis.labels[best];
    if (axis.size() > 1 && !matters) {
      warn(axis.key, " has no effect on the ", name_of_merit(*validation_));
    } else if (is_ordered && axis.size() > 2 && (best == 0 || best == axis.size() - 1) &&
               axis.numbers[best] != 0 && !axis.key.ends_with("seed")) {
      warn_of_bound(axis.key, axis.labels[best]);
    }
  }

  void judge_span(std::size_t index) {
    const Sweep& sweep = validation_->sweep;
    const Span& span = sweep.searched[index];
    const auto value_at = [&](int point) { return sweep.values_at(point)[index].text; };
    std::vector<int> good;
    for (int point = 0; point < sweep.points(); ++point) {
      if (is_good(point)) good.push_back(point);
    }
    const auto [low, high] =
        std::ranges::minmax(good, {}, [&](int point) { return sweep.number_at(point, index); });
    const Words ends{value_at(low), value_at(high)};
    const std::string best = value_at(verdict_.best);
    describe_key(span.key, best, ends,
                 ends[0] == ends[1] ? "" : concat("at least from ", ends[0], " to ", ends[1]));
    if (best == span.at(0).text || best == span.at(1).text) warn_of_bound(span.key, best);
  }

  void describe_feature(const std::optional<Outcome>& contact) {
    const auto& [body, against] = *validation_->feature;
    const double gain = contact ? best_->feature_cnr / contact->feature_cnr : unknown;
    summary().line(
        "contrast to noise", measure(best_->feature_cnr, best_->feature_cnr_spread), " for ", body,
        " against ", against, ", in one ", validation_->in_slices ? "voxel" : "pixel",
        std::isfinite(gain) ? concat("; ", format_number(gain, 3), " times that of a contact image") : "");
    summary()["gain_over_contact"] = gain;
    if (best_->frc_um > best_->feature_width_um && best_->feature_cnr < 1)
      warn("the noise hides ", body, ": nothing as fine as its width of ", length(best_->feature_width_um),
           " is resolved");
    if (best_->edge_width_um > best_->feature_width_um / 2)
      warn(body, " is ", length(best_->feature_width_um), " wide, and is blurred by ",
           length(best_->edge_width_um),
           ", so its shape is lost; validation.resolution sets a limit to the blur");
  }

  void describe_resolution() {
    Words measures;
    if (std::isfinite(best_->edge_width_um))
      measures.push_back(concat("edges are ", length(best_->edge_width_um), " wide"));
    if (std::isfinite(best_->frc_um))
      measures.push_back("the ring correlation gives " + length(best_->frc_um));
    if (!measures.empty())
      summary().line("resolution", length(best_->resolution_um), ": ", join(measures, ", and "));
    const std::vector<int> trades = best_trades(*validation_, *outcomes_);
    if (validation_->objective != Objective::rmse && trades.size() > 1) {
      const auto describe = [&](int point) {
        const Outcome& outcome = (*outcomes_)[point];
        return concat(length(outcome.resolution_um), " at a contrast to noise of ",
                      format_number(cnr_of(*validation_, outcome), 3), " (",
                      validation_->sweep.describe(point), ")");
      };
      summary().line("sharpest", describe(trades.front()));
      if (trades.back() != verdict_.best) summary().line("least noisy", describe(trades.back()));
    }
    const auto blurred = std::ranges::count_if(
        *outcomes_, [&](const Outcome& one) { return excess_blur(*validation_, one) > 1; });
    const std::string why = validation_->resolution
                                ? "the resolution is worse than " + to_text(*validation_->resolution, 3)
                                : "delta/beta is above what the materials call for, which only blurs";
    if (blurred == std::ssize(*outcomes_)) {
      warn("at every point ", why, "; the best is the one that comes nearest");
    } else if (blurred > 0) {
      summary().line("passed over", counted(blurred, "point"), ", where ", why);
    }
  }

  void describe_error() {
    const std::string unit = " " + unit_of_errors(*validation_);
    const bool is_split = best_->rms_noise > 0;
    summary().line("error", measure(&Metrics::rmse_um, unit), " RMS",
                   best_->seeds > 1 ? concat(" over ", best_->seeds, " noise seeds") : "",
                   is_split ? concat(", of which bias ", format_number(best_->rms_bias, 3), " and noise ",
                                     format_number(best_->rms_noise, 3))
                            : "",
                   "; mean ", measure(&Metrics::bias_um, unit), ", SSIM ", measure(&Metrics::ssim));
    if (!validation_->feature)
      summary().line("edges", "width ", measure(&Metrics::edge_width_px, " px"), ", leftover fringe ",
                     measure(&Metrics::fringe));
    if (!(best_->rms_bias > 2 * best_->rms_noise)) return;
    const BiasCause bias = cause_of_bias(*study_, verdict_.best, *best_);
    summary().line("bias", "dominates the error, probably because ", bias.cause, "; ", bias.remedy);
    summary().add({{"bias_cause", bias.cause}, {"bias_remedy", bias.remedy}});
    if (!bias.hides_differences || !is_split || validation_->objective != Objective::rmse ||
        outcomes_->size() < 2)
      return;
    const auto quietest = std::ranges::min_element(*outcomes_, {}, &Outcome::rms_noise);
    const double gain = best_->rms_noise / quietest->rms_noise;
    warn("the error is mostly bias, so the point with the least says little of what can be seen",
         gain > 1.5 ? concat(": the noise is ", format_number(gain, 2), " times lower at ",
                             validation_->sweep.describe(static_cast<int>(quietest - outcomes_->begin())))
                    : "",
         "; name a validation.feature, and judge by 'objective: cnr'");
  }

  void describe_dose() {
    if (!std::isfinite(best_->dose_gy)) return;
    if (!validation_->feature) summary().line("contrast to noise", measure(&Metrics::cnr));
    if (!std::isfinite(best_->mean_dose_gy)) return;
    summary().line("dose", format_number(best_->mean_dose_gy, 3), " Gy in all, as the mean in the sample; ",
                   format_number(best_->surface_dose_gy, 3), " Gy a projection at its surface");
    const bool is_timed = std::isfinite(best_->exposure_s);
    summary().line("exposure", format_number(best_->photons, 4), " photons a pixel, which ",
                   is_timed ? "takes " : "would take ", format_number(is_timed ? best_->exposure_s : 1, 3),
                   " s a frame at a flux of ",
                   format_number(is_timed ? best_->flux_per_s_mm2 : best_->fluence_per_mm2, 3),
                   " photons/s/mm²");
  }

  const Study* study_;
  const Validation* validation_;
  const std::vector<Outcome>* outcomes_;
  Verdict verdict_;
  const Outcome* best_;
};

}  // namespace

double cnr_of(const Validation& validation, const Outcome& outcome) {
  return validation.feature ? outcome.feature_cnr : outcome.mean.cnr;
}

double merit_of(const Validation& validation, const Outcome& outcome) {
  switch (validation.objective) {
    case Objective::cnr: return cnr_of(validation, outcome);
    case Objective::resolution: return outcome.resolution_um;
    case Objective::rmse: break;
  }
  return outcome.mean.rmse_um;
}

double cost_of(const Validation& validation, const Outcome& outcome) {
  const double merit = merit_of(validation, outcome);
  if (std::isnan(merit)) return HUGE_VAL;
  if (const double excess = excess_blur(validation, outcome); excess > 1) return passed_over * excess;
  return validation.objective == Objective::cnr ? -merit : merit;
}

int best_of(const Validation& validation, const std::vector<Outcome>& outcomes) {
  const auto cost = [&](const Outcome& outcome) { return cost_of(validation, outcome); };
  return static_cast<int>(std::ranges::min_element(outcomes, {}, cost) - outcomes.begin());
}

std::vector<int> best_trades(const Validation& validation, const std::vector<Outcome>& outcomes) {
  const auto cnr_at = [&](int point) { return cnr_of(validation, outcomes[point]); };
  std::vector<int> order;
  for (int point = 0; point < std::ssize(outcomes); ++point) {
    if (std::isfinite(outcomes[point].resolution_um + cnr_at(point))) order.push_back(point);
  }
  std::ranges::sort(order, {},
                    [&](int point) { return std::pair(outcomes[point].resolution_um, -cnr_at(point)); });
  std::vector<int> trades;
  for (const int point : order) {
    if (trades.empty() || cnr_at(point) > cnr_at(trades.back())) trades.push_back(point);
  }
  return trades;
}

Verdict judge(const Study& study, const std::vector<Outcome>& outcomes,
              const std::optional<Outcome>& contact) {
  return Judge(study, outcomes).run(contact);
}

}  // namespace phaseline::app
