// What a summary says of a differential method.
#include "apps/commands/retrieve/retrieve.hpp"

namespace phaseline::app {
namespace {

double rms_about(const std::vector<double>& values, double mean) {
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return std::sqrt(sum / static_cast<double>(values.size()));
}

/// Of the first result.
void describe_steps(Summary& summary, const PatternReport& report, bool was_asked_to_fit) {
  summary["steps_fitted"] = report.steps.has_value();
  if (!report.steps) {
    return summary.line(
        "steps", "taken as exact",
        was_asked_to_fit ? "; finding their errors takes line gratings, and a moire fringe across the field"
                         : "");
  }
  const auto errors = [](const StepErrors& own) {
    return concat(format_number(rms_about(own.phases, 0), 2), " rad and ",
                  format_number(100 * rms_about(own.flux, 1), 2), "%");
  };
  summary.line("steps", "their phases and flux are off by ", errors(*report.steps),
               " (RMS), and in the flats by ", errors(*report.reference_steps));
  summary.add({{"step_errors_rad", report.steps->phases},
               {"flux", report.steps->flux},
               {"reference_step_errors_rad", report.reference_steps->phases},
               {"reference_flux", report.reference_steps->flux}});
}

}  // namespace

void describe_pattern_method(Summary& summary, const RetrievalData& data) {
  const Retrieval& retrieval = data.settings.retrieval;
  const Pattern& pattern = retrieval.pattern;
  Words periods;
  for (const auto& [x, y] : pattern.carriers) periods.push_back(format_number(1 / std::hypot(x, y), 4));
  summary.line(
      "method", name_of(retrieval.method), ", ", counted(pattern.steps, "frame"), " at a time",
      periods.empty() ? "" : concat(", with a period of ", join(periods, " and "), " px"),
      pattern.sensitivity ? concat(", ", format_number(*pattern.sensitivity, 4), " rad for each urad") : "");
  Words names;
  for (const NamedOutput& output : data.outputs()) names.push_back(output.name);
  summary.add({{"method", name_of(retrieval.method)}, {"steps", pattern.steps}, {"quantities", names}});
  if (pattern.sensitivity) summary["sensitivity_rad_per_urad"] = *pattern.sensitivity;
  if (names.size() > 1) summary.line("quantities", join(names, ", "));
  if (!data.settings.knows(Fact::energy)) return;
  summary.line("beam", "refraction as at ", to_text(retrieval.energy, 5),
               retrieval.knows_thickness()
                   ? concat(", where delta is ", format_number(contrast_constants(retrieval).delta, 4))
                   : "");
  summary["energy_kev"] = in(retrieval.energy, units::keV);
}

void describe_patterns(Summary& summary, const RetrievalData& data, const std::vector<FrameReport>& frames) {
  if (frames.empty() || !frames[0].pattern) return;
  const Retrieval& retrieval = data.settings.retrieval;
  if (retrieval.method == Method::stepping)
    describe_steps(summary, *frames[0].pattern, retrieval.pattern.fits_steps);
  std::int64_t unwrapped = 0;
  std::int64_t ambiguous = 0;
  for (const FrameReport& frame : frames) {
    unwrapped += frame.pattern->unwrapped;
    ambiguous += frame.pattern->ambiguous;
  }
  summary.add({{"unwrapped_pixels", unwrapped}, {"ambiguous_pixels", ambiguous}});
  if (unwrapped + ambiguous > 0)
    summary.line("wrapping", counted(unwrapped, "pixel"), " unwrapped, and ", ambiguous, " in doubt");
}

}  // namespace phaseline::app
