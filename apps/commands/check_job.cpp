#include "apps/commands/check_job.hpp"

#include "apps/commands/simulate/simulate_job.hpp"
#include "apps/commands/validate/study.hpp"
#include "apps/settings/experiment_file.hpp"
#include "physics/retrieval/method.hpp"
#include "physics/simulation/assessment.hpp"

namespace phaseline::app {
namespace {

void describe_optics(Summary& summary, const Assessment& found, Length pixel) {
  const auto in_pixels = [&](Length length) {
    return concat(to_text(length, 3), " (", format_number(in(length, pixel), 2), " px)");
  };
  summary.line(
      "fringes",
      concat(in_pixels(found.fringe_width), " wide at the sample; the detector blurs by ",
             in_pixels(found.detector_blur),
             found.source_blur.value() > 0 ? ", the source by " + in_pixels(found.source_blur) : ""));
  summary.line("sample", concat("transmits about ", format_number(100 * found.least_transmission, 3),
                                "% at least, and delays the phase by up to ",
                                format_number(found.greatest_phase_rad, 3), " rad"));
  summary.line(
      "rim", concat("the phase steps by up to ", format_number(found.largest_phase_step_rad, 2),
                    " rad between samples, and rays bend by ", format_number(found.deflection_px, 2), " px"));
  const auto [least, greatest] = found.delta_beta;
  Words failures;
  if (!found.is_near_field)
    failures.emplace_back(found.fresnel_number < holographic_limit ? "this is not the near field"
                                                                   : "a rim bends the rays too far");
  if (!found.is_homogeneous) failures.emplace_back("the sample is not of one material");
  summary.line("paganin", concat(failures.empty() ? "its assumptions hold"
                                                  : "its assumptions fail: " + join(failures, ", and "),
                                 "; delta/beta ", format_number(least, 4),
                                 greatest > least ? " to " + format_number(greatest, 4) : ""));
  summary.number("fringe_width_m", found.fringe_width.value());
  summary.number("detector_blur_m", found.detector_blur.value());
  summary.number("source_blur_m", found.source_blur.value());
  summary.number("least_transmission", found.least_transmission);
  summary.number("greatest_phase_rad", found.greatest_phase_rad);
  summary.number("largest_phase_step_rad", found.largest_phase_step_rad);
  summary.number("deflection_px", found.deflection_px);
  summary.numbers("delta_beta", {least, greatest});
  summary.flag("paganin_holds", failures.empty());
}

void describe_needs(Summary& summary, const std::vector<SimulationPlan>& plans, const SimulationPlan& plan,
                    const Assessment& found) {
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const int margin = (sampling.grid.width / sampling.supersampling - sampling.tile.width) / 2;
  const Retrieval paganin{.energy = found.energy,
                          .geometries = {experiment.geometry()},
                          .pixel_size = experiment.detector.pixel_size,
                          .delta_beta = std::max(found.delta_beta[1], 1.0)};
  const Extent padded = padded_size(paganin, sampling.detector);
  summary.line("padding",
               concat(margin, " px on each side to simulate, and to ", to_text(padded), " to retrieve"));
  summary.number("margin_px", margin);
  summary.numbers("padded_size", {static_cast<double>(padded.width), static_cast<double>(padded.height)});

  const ScanPlan& scan = experiment.scan;
  const auto distances = static_cast<double>(plans.size());
  const double frames = distances * (scan.darks + scan.flats + scan.projections * (1.0 + plan.truth_layers));
  const double disk = frames * static_cast<double>(Image::bytes_for(
                                   sampling.detector, real_type(experiment.numerics.precision), 1));
  summary.line("memory", concat(format_bytes(static_cast<double>(sampling.bytes)),
                                " for each worker, and up to ", format_bytes(disk), " on disk"));
  summary.number("memory_bytes", static_cast<double>(sampling.bytes));
  summary.number("output_bytes", disk);

  if (!found.dose) return summary.line("dose", "unknown without detector.photons, or a flux and an exposure");
  const double whole = found.dose->gray * scan.projections * distances;
  summary.line(
      "dose",
      concat("about ", format_number(found.dose->gray, 3), " Gy a projection at the surface of ",
             found.dose->material,
             whole > found.dose->gray ? concat(", and ", format_number(whole, 3), " Gy in all") : ""));
  summary.number("dose_gy", found.dose->gray);
  summary.number("scan_dose_gy", whole);
}

}  // namespace

Summary run_check(const DocumentSource& experiment, const JobOptions& options) {
  const Node as_written = experiment.load(options.overrides);
  Node document = as_written;  // Reading fills in its defaults.
  const Field root(document);
  ExperimentFile file = read_experiment(root);
  if (root["validation"]) {
    static_cast<void>(Study(as_written, options.precision));
  } else if (root["retrieval"]) {
    RetrievalDefaults defaults = defaults_of(read_outline(root));
    defaults.dispensable = {"material"};
    static_cast<void>(read_retrieval(root["retrieval"], root["materials"], defaults));
  }
  file.experiment.numerics.precision = options.precision;
  // Waking a GPU to ask for its memory would take longer than all the rest.
  const std::vector<SimulationPlan> plans =
      root.explain([&] { return make_plans(file, available_host_bytes() / 4 * 3); });
  const SimulationPlan& farthest = *std::ranges::max_element(
      plans, {}, [](const SimulationPlan& plan) { return plan.experiment.detector.distance; });
  const Assessment found = assess(farthest.experiment, farthest.beam, farthest.sampling);
  options.warn(file.notes);

  Summary summary;
  describe_plan(summary, plans);
  describe_optics(summary, found, farthest.experiment.sample_pixel_size().x);
  describe_needs(summary, plans, farthest, found);
  for (const std::string& advice : found.advice) summary.line("advice", advice);
  if (found.advice.empty()) summary.line("advice", "nothing to change");
  summary.texts("advice", found.advice);
  return summary;
}

}  // namespace phaseline::app
