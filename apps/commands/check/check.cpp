#include "apps/commands/check/pattern.hpp"
#include "apps/commands/command.hpp"
#include "apps/commands/simulate/simulate.hpp"
#include "apps/commands/validate/study.hpp"
#include "apps/settings/types.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/simulation/assessment.hpp"
#include "physics/simulation/run_time.hpp"

namespace phaseline::app {
namespace {

void describe_optics(Summary& summary, const Assessment& found, Length pixel, bool is_differential) {
  const auto in_pixels = [&](Length length) {
    return concat(to_text(length, 3), " (", format_number(in(length, pixel), 2), " px)");
  };
  summary.line("fringes", in_pixels(found.fringe_width), " wide at the sample; the detector blurs by ",
               in_pixels(found.detector_blur),
               found.source_blur.value() > 0 ? ", the source by " + in_pixels(found.source_blur) : "");
  summary.line("sample", "transmits about ", format_number(100 * found.least_transmission, 3),
               "% at least, and delays the phase by up to ", format_number(found.greatest_phase_rad, 3),
               " rad");
  summary.line("rim", "the phase steps by up to ", format_number(found.largest_phase_step_rad, 2),
               " rad between samples, and rays bend by ", format_number(found.deflection_px, 2), " px");
  const auto [least, greatest] = found.delta_beta;
  Words failures;
  if (!found.is_near_field)
    failures.emplace_back(found.fresnel_number < holographic_limit ? "this is not the near field"
                                                                   : "a rim bends the rays too far");
  if (found.has_patterned_optics) failures.emplace_back("there are optics in the beam");
  if (!found.is_homogeneous) failures.emplace_back("the sample is not of one material");
  if (!is_differential)
    summary.line(
        "paganin",
        failures.empty() ? "its assumptions hold" : "its assumptions fail: " + join(failures, ", and "),
        "; delta/beta ", format_number(least, 4),
        greatest > least ? " to " + format_number(greatest, 4) : "");
  summary.add({{"fringe_width_m", found.fringe_width.value()},
               {"detector_blur_m", found.detector_blur.value()},
               {"source_blur_m", found.source_blur.value()},
               {"least_transmission", found.least_transmission},
               {"greatest_phase_rad", found.greatest_phase_rad},
               {"largest_phase_step_rad", found.largest_phase_step_rad},
               {"deflection_px", found.deflection_px},
               {"delta_beta", {least, greatest}},
               {"paganin_holds", failures.empty()}});
}

std::string duration(double seconds) {
  const auto in_unit = [&](double size, const char* unit) {
    return concat(rounded_to_digits(seconds / size, 2), unit);
  };
  if (seconds < 1) return "under a second";
  return "about " +
         (seconds < 100 ? in_unit(1, " s") : (seconds < 6000 ? in_unit(60, " min") : in_unit(3600, " h")));
}

void describe_run_time(Summary& summary, const std::vector<SimulationPlan>& plans, int threads) {
  RunTime total;
  for (const SimulationPlan& plan : plans) {
    const RunTime own = estimate_run_time(plan);
    total = {total.on_one_core_s + own.on_one_core_s, total.on_gpu_s + own.on_gpu_s};
  }
  const double here = total.on_one_core_s / threads;
  summary.line("time", duration(here), " to simulate on ", counted(threads, "core"), ", and ",
               duration(total.on_gpu_s), " on a large GPU");
  summary.add({{"estimated_seconds_cpu", here}, {"estimated_seconds_gpu", total.on_gpu_s}});
  const Experiment& experiment = plans[0].experiment;
  const ScanPlan& scan = experiment.scan;
  if (const std::optional<Time> interval = scan.interval ? scan.interval : experiment.detector.exposure) {
    const double seconds =
        interval->value() * (scan.projections + scan.flats + scan.darks) * static_cast<double>(plans.size());
    summary.line("beam time", duration(seconds), " for all frames");
    summary["beam_seconds"] = seconds;
  }
}

void describe_needs(Summary& summary, const std::vector<SimulationPlan>& plans, const SimulationPlan& plan,
                    const Assessment& found) {
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const int margin = (sampling.grid.width / sampling.per_pixel.width - sampling.tile.width) / 2;
  const Retrieval paganin{.energy = found.energy,
                          .geometries = {experiment.geometry()},
                          .pixel_size = experiment.detector.pixel_size,
                          .delta_beta = std::max(found.delta_beta[1], 1.0)};
  const Extent padded = padded_size(paganin, sampling.detector);
  summary.line("padding", margin, " px on each side to simulate, and to ", padded, " to retrieve");
  summary.add({{"margin_px", margin}, {"padded_size", {padded.width, padded.height}}});

  const ScanPlan& scan = experiment.scan;
  const double disk = output_bytes(plans);
  summary.line("memory", format_bytes(sampling.bytes), " for each worker, and up to ", format_bytes(disk),
               " on disk");
  summary.add({{"memory_bytes", sampling.bytes}, {"output_bytes", disk}});

  if (!found.dose) return summary.line("dose", "unknown without detector.photons, or a flux and an exposure");
  double whole = 0;
  double mean = 0;
  for (const SimulationPlan& each : plans) {
    whole += surface_dose(each.experiment, each.beam).value_or(Dose{}).gray * scan.projections;
    mean += mean_dose(each.experiment, each.beam).value_or(0);
  }
  summary.line("dose", "about ", format_number(found.dose->gray, 3),
               scan.stepping ? " Gy a step" : " Gy a projection", " at the surface of ", found.dose->material,
               whole > found.dose->gray ? concat(", and ", format_number(whole, 3), " Gy in all") : "",
               "; the mean in the sample is ", format_number(mean, 3), " Gy");
  summary.add({{"dose_gy", found.dose->gray}, {"scan_dose_gy", whole}, {"mean_dose_gy", mean}});
}

/// What an experiment's regime is, what its simulation will need, and what to change.
class Check final : public Command {
 public:
  Options options() override { return {experiment_option(experiment_)}; }
  Summary run(Job& job) override;

 private:
  DocumentSource experiment_;
};

Summary Check::run(Job& job) {
  const Node as_written = experiment_.load(job.overrides);
  Node document = as_written;  // Reading fills in its defaults.
  const Field root(document);
  const bool is_study = static_cast<bool>(root["validation"]);
  std::optional<Method> studied;
  if (is_study) {
    const Study study(as_written, job.precision);
    studied = study.recipe_at(0).retrieval.method;
    if (study.validation().dose) spend_dose(document, *study.validation().dose);
  }
  ExperimentFile file = read_experiment(root);
  RetrievalDefaults defaults = read_outline(root).defaults;
  defaults.dispensable = {Fact::material};
  Method method = studied.value_or(defaults.method.value_or(Method::paganin));
  if (!is_study && root["retrieval"]) method = read_retrieval(root["retrieval"], defaults).retrieval.method;
  file.experiment.numerics.precision = job.precision;
  // Waking a GPU to ask for its memory would take longer than all the rest.
  const std::vector<SimulationPlan> plans =
      root.explain([&] { return make_plans(file, available_host_bytes() / 4 * 3); });
  const SimulationPlan& farthest = farthest_of(plans);
  Assessment found = assess(farthest.experiment, farthest.beam, farthest.sampling, is_differential(method));
  std::ranges::copy(advice_on_scan(farthest.experiment), std::back_inserter(found.advice));
  job.warn(file.notes);

  Summary summary;
  describe_plan(summary, plans);
  describe_optics(summary, found, farthest.experiment.sample_pixel_size().x, is_differential(method));
  std::ranges::copy(describe_pattern(summary, farthest), std::back_inserter(found.advice));
  describe_needs(summary, plans, farthest, found);
  describe_run_time(summary, plans, job.threads);
  for (const std::string& advice : found.advice) summary.line("advice", advice);
  if (found.advice.empty()) summary.line("advice", "nothing to change");
  summary["advice"] = found.advice;
  return summary;
}

}  // namespace

CommandKind commands::check() {
  return {.name = "check",
          .purpose = "Regime, sampling, dose, memory and time, without running",
          .example = "configs/sphere.yaml --set detector.distance=30cm",
          .make = make<Check>,
          .role = CommandKind::Role::answer,
          .heeded = Words{"set"}};
}

}  // namespace phaseline::app
