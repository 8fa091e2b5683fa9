#include "apps/common/job.hpp"

#include "core/text.hpp"
#include "physics/optics.hpp"

namespace phaseline::app {

void JobOptions::warn(const std::vector<std::string>& messages) const {
  if (run.observer == nullptr) return;
  for (const std::string& message : messages) run.observer->warn(message);
}

std::string_view name_of(Precision precision) {
  return precision == Precision::float32 ? "single" : "double";
}

void describe_device(Summary& summary, const std::string& device, const Backend& backend,
                     Precision precision) {
  summary.line("device", concat(device, "; ", name_of(precision), " precision"));
  summary.text("device", backend.memory() == Memory::device ? "cuda" : "cpu");
  summary.text("device_description", device);
  summary.text("precision", name_of(precision));
}

void describe_regime(Summary& summary, double fresnel_number) {
  const std::string_view regime = regime_of(fresnel_number);
  summary.line("regime", std::isfinite(fresnel_number)
                             ? concat(regime, ", pixel Fresnel number ", format_number(fresnel_number, 3))
                             : concat(regime, ", absorption only"));
  summary.text("regime", regime);
  summary.number("fresnel_number", fresnel_number);
}

void describe_range(Summary& summary, const std::string& quantity, const std::string& unit,
                    kernels::Range range) {
  summary.text("quantity", quantity);
  summary.text("unit", unit);
  summary.number("min", range.low);
  summary.number("max", range.high);
  if (range.low > range.high) return;
  summary.line("range", concat(quantity, " from ", format_number(range.low), " to ",
                               format_number(range.high), unit.empty() ? "" : " ", unit));
}

void describe_time(Summary& summary, int frames_made, int frames, double seconds, const Timings* timings) {
  if (frames_made < frames)
    summary.line("resumed", concat(frames - frames_made, " of ", counted(frames, "frame"),
                                   " were done before, and are not in these figures"));
  summary.line(
      "time",
      concat(format_number(seconds, 3), " s",
             frames_made > 1 ? concat(", ", format_number(frames_made / seconds, 4), " frames/s") : ""));
  summary.number("frames", frames);
  summary.number("frames_resumed", frames - frames_made);
  summary.number("seconds", seconds);
  if (timings == nullptr) return;
  Summary stages;
  for (const Timings::Stage& stage : timings->stages()) {
    summary.line("  " + stage.name, format_number(stage.seconds, 3) + " s");
    stages.number(stage.name, stage.seconds);
  }
  summary.object("timings", stages);
}

}  // namespace phaseline::app
