// What a summary says of alignments and fits.
#include "apps/commands/retrieve/retrieve.hpp"

namespace phaseline::app {
namespace {

void describe_shifts(Summary& summary, const std::vector<FrameReport>& frames) {
  Json table = Json::array();
  double longest = 0;
  Words last;
  for (const FrameReport& frame : frames) {
    if (frame.shifts.empty()) continue;
    Json& row = table.emplace_back(Json::array());
    last.clear();
    for (const Shift& shift : frame.shifts) {
      const auto rounded = [](double pixels) { return std::round(100 * pixels) / 100 + 0.0; };
      row.push_back({rounded(shift.x), rounded(shift.y)});
      last.push_back(concat("(", rounded(shift.x), ", ", rounded(shift.y), ")"));
      longest = std::max(longest, std::hypot(shift.x, shift.y));
    }
  }
  if (table.empty()) return;
  summary.line("shifts", table.size() == 1 ? join(last, " ") : "up to " + format_number(longest, 3),
               " pixels from the most magnified");
  summary["shifts_px"] = table;
}

void describe_fits(Summary& summary, const std::vector<FrameReport>& frames) {
  std::vector<int> iterations;
  std::vector<double> misfits;
  std::vector<double> noises;
  std::vector<bool> converged;
  int refined = 0;
  for (const FrameReport& frame : frames) {
    if (!frame.fit) continue;
    iterations.push_back(frame.fit->iterations);
    misfits.push_back(frame.fit->misfit);
    noises.push_back(frame.fit->noise);
    converged.push_back(frame.fit->has_converged);
    refined += frame.fit->refinement > 1 ? 1 : 0;
  }
  if (iterations.empty()) return;
  summary.add({{"iterations", iterations}, {"converged", converged}, {"misfit", misfits}, {"noise", noises}});
  const auto [fewest, most] = std::ranges::minmax(iterations);
  const double misfit = median(misfits);
  const double noise = median(noises);
  summary.line("fit", fewest < most ? concat(fewest, " to ") : "", counted(most, "iteration"), "; misfit ",
               format_number(100 * misfit, 2), "% of the beam",
               noise > 0 ? concat(", ", format_number(misfit / noise, 2), " times the noise") : "",
               refined > 0 ? concat("; ", counted(refined, "frame"), " on a finer grid") : "");
}

}  // namespace

void describe_findings(Summary& summary, const RetrievalData& data, const RetrievalReport& report) {
  if (data.settings.retrieval.corrections.flat_components != 0) {
    summary.line("flats", counted(report.flat_components, "component"), " fitted to each frame");
    summary["flat_components"] = report.flat_components;
  }
  describe_shifts(summary, report.frames);
  describe_fits(summary, report.frames);
  describe_patterns(summary, data, report.frames);
}

}  // namespace phaseline::app
