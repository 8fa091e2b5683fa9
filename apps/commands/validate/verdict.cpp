#include "apps/commands/validate/study.hpp"

#include "apps/report/report.hpp"

namespace phaseline::app {
namespace {

constexpr double tolerated = 1.1;

/// Calls visit(column's name, its value) for each number of a row.
template <class SomeOutcome, class Visit>
void for_each_column(SomeOutcome& outcome, const Visit& visit) {
  for (const MetricInfo& info : metric_infos) {
    visit(info.key, outcome.mean.*info.value);
    visit(concat(info.key, "_std"), outcome.spread.*info.value);
  }
  visit("dose_gy", outcome.dose_gy);
  visit("seeds", outcome.seeds);
  visit("delta_beta_used", outcome.delta_beta);
  visit("delta_beta_of_material", outcome.own_delta_beta);
}

template <class T>
T from_cell(const std::string& cell) {
  return static_cast<T>(to_number(cell).value_or(std::numeric_limits<T>::quiet_NaN()));
}

void judge_axis(const Sweep& sweep, const std::vector<Outcome>& outcomes, std::size_t index,
                Verdict& verdict) {
  const Axis& axis = sweep.axes[index];
  const int best = sweep.coordinates(verdict.best)[index];
  const auto error_at = [&](int position) {
    std::vector<int> at = sweep.coordinates(verdict.best);
    at[index] = position;
    return outcomes[sweep.point_at(at)].mean.rmse_um;
  };
  Words good;
  int first = best;
  int last = best;
  bool matters = false;
  for (int position = 0; position < axis.size(); ++position) {
    if (error_at(position) <= tolerated * error_at(best)) good.push_back(axis.labels[position]);
    matters = matters || error_at(position) != error_at(best);
  }
  while (first > 0 && error_at(first - 1) <= tolerated * error_at(best)) --first;
  while (last + 1 < axis.size() && error_at(last + 1) <= tolerated * error_at(best)) ++last;
  const bool is_ordered = !axis.numbers.empty() && (std::ranges::is_sorted(axis.numbers) ||
                                                    std::ranges::is_sorted(axis.numbers, std::greater<>()));
  if (is_ordered) good = {axis.labels[first], axis.labels[last]};
  const std::string range = is_ordered ? concat("from ", good[0], " to ", good[1]) : "at " + join(good, ", ");
  const bool alone = is_ordered ? first == last : good.size() == 1;
  verdict.summary.line(
      axis.key, axis.labels[best],
      alone ? "; no other value stays within 10% of its error" : "; within 10% of its error " + range);
  verdict.summary["best"][axis.key] =
      axis.numbers.empty() || !axis.unit.empty() ? Json(axis.labels[best]) : Json(axis.numbers[best]);
  verdict.summary["within_10_percent"][axis.key] = good;
  if (axis.size() > 1 && !matters) {
    verdict.warnings.push_back(concat(axis.key, " has no effect on the error"));
  } else if (is_ordered && axis.size() > 2 && (best == 0 || best == axis.size() - 1) &&
             axis.numbers[best] != 0 && !axis.key.ends_with("seed")) {
    verdict.warnings.push_back(concat("the best ", axis.key,
                                      " is at the end of its range, so a better one may lie beyond ",
                                      axis.labels[best]));
  }
}

}  // namespace

Verdict judge(const Sweep& sweep, const std::vector<Outcome>& outcomes) {
  const auto error_of = [](const Outcome& outcome) {
    return std::isnan(outcome.mean.rmse_um) ? HUGE_VAL : outcome.mean.rmse_um;
  };
  Verdict verdict{static_cast<int>(std::ranges::min_element(outcomes, {}, error_of) - outcomes.begin())};
  const Outcome& best = outcomes[verdict.best];
  Summary& summary = verdict.summary;
  summary.add({{"best", Json::object()}, {"within_10_percent", Json::object()}});
  for (std::size_t index = 0; index < sweep.axes.size(); ++index) judge_axis(sweep, outcomes, index, verdict);
  const auto measure = [&](double Metrics::*metric, const std::string& unit = "") -> std::string {
    if (!std::isfinite(best.mean.*metric)) return "undefined";
    return concat(format_number(best.mean.*metric, 3),
                  best.seeds > 1 ? " ± " + format_number(best.spread.*metric, 2) : "", unit);
  };
  summary.line("error", measure(&Metrics::rmse_um, " µm"), " RMS",
               best.seeds > 1 ? concat(" over ", best.seeds, " noise seeds") : "", "; bias ",
               measure(&Metrics::bias_um, " µm"), ", SSIM ", measure(&Metrics::ssim));
  summary.line("edges", "width ", measure(&Metrics::edge_width_px, " px"), ", leftover fringe ",
               measure(&Metrics::fringe));
  if (std::isfinite(best.dose_gy))
    summary.line("contrast to noise", measure(&Metrics::cnr), " at a dose of ",
                 format_number(best.dose_gy, 3), " Gy");
  if (std::isfinite(best.own_delta_beta) && std::abs(best.delta_beta / best.own_delta_beta - 1) > 1e-4) {
    summary.line("delta/beta", format_number(best.delta_beta, 4), " here; the material's own is ",
                 format_number(best.own_delta_beta, 4));
  }
  for_each_column(best, [&](const std::string& key, double value) { summary[key] = value; });
  return verdict;
}

void round_as_tabulated(std::vector<Outcome>& outcomes) {
  for (Outcome& outcome : outcomes)
    for_each_column(outcome, []<class T>(const std::string& /*key*/, T& value) {
      value = from_cell<T>(csv_number(value));
    });
}

Json to_rows(const Sweep& sweep, const std::vector<Outcome>& outcomes) {
  Json rows;
  for (int point = 0; point < sweep.points(); ++point) {
    Json& row = rows.emplace_back();
    for (const int index : sweep.coordinates(point)) {
      const Axis& axis = sweep.axes[row.size()];
      const auto number = to_number(axis.labels[index]);
      row[axis.key] = number ? Json(*number) : Json(axis.labels[index]);
    }
    for_each_column(outcomes[point], [&](const std::string& key, double value) { row[key] = value; });
  }
  return rows;
}

std::string to_csv(const Sweep& sweep, const std::vector<Outcome>& outcomes) {
  Words header;
  for (const Axis& axis : sweep.axes) header.push_back(csv_text(axis.key));
  for_each_column(outcomes[0], [&](const std::string& key, double /*value*/) { header.push_back(key); });
  std::string table = join(header, ",") + "\n";
  for (int point = 0; point < sweep.points(); ++point) {
    Words cells;
    for (const int index : sweep.coordinates(point))
      cells.push_back(csv_text(sweep.axes[cells.size()].labels[index]));
    for_each_column(outcomes[point],
                    [&](const std::string& /*key*/, double value) { cells.push_back(csv_number(value)); });
    table += join(cells, ",") + "\n";
  }
  return table;
}

std::vector<Outcome> read_outcomes(const Path& csv, const Sweep& sweep) {
  const Words lines = split(trim(io::read_file(csv, 1U << 30U)), '\n');
  std::vector<Outcome> outcomes(sweep.points());
  std::size_t columns = 0;
  for_each_column(outcomes[0], [&](const std::string& /*key*/, double /*value*/) { ++columns; });
  for (std::size_t point = 0; point < outcomes.size(); ++point) {
    const Words cells = split(lines.size() == outcomes.size() + 1 ? lines[point + 1] : "", ',');
    require(cells.size() >= columns, csv.string(),
            " has changed since it was written; --overwrite makes it again");
    std::size_t next = cells.size() - columns;  // Counted from the end, since a swept value may hold commas.
    for_each_column(outcomes[point], [&]<class T>(const std::string& /*key*/, T& value) {
      value = from_cell<T>(cells[next++]);
    });
  }
  return outcomes;
}

}  // namespace phaseline::app
