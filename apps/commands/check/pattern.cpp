#include "apps/commands/check/pattern.hpp"

#include "physics/simulation/gratings/interferometer.hpp"
#include "physics/simulation/planes.hpp"

namespace phaseline::app {
namespace {

void describe_gratings(Summary& summary, const GratingReview& review) {
  for (const RegularGrating& grating : review.gratings) {
    const auto [bar, gap] = grating.transmissions(review.energy);
    const double shift = grating.phase_shift(review.energy);
    summary.line("grating", grating.name, ": period ", to_text(grating.shape.period), ", ",
                 to_text(grating.shape.thickness, 4), " thick; at ", to_text(review.energy, 4),
                 " a bar transmits ", format_number(100 * std::norm(bar / gap), 3),
                 "% and shifts the phase by ", format_number(shift / kernels::pi, 3), " pi");
    summary["gratings"].push_back({{"name", grating.name},
                                   {"period_m", grating.shape.period.value()},
                                   {"thickness_m", grating.shape.thickness.value()},
                                   {"phase_shift_rad", shift}});
  }
  const std::string& splitter = review.gratings[review.splitter].name;
  std::vector<std::string> distances;
  summary["talbot_distances_m"] = Json::array();
  for (const Length& distance : review.talbot_distances) {
    distances.push_back(to_text(distance, 4));
    summary["talbot_distances_m"].push_back(distance.value());
  }
  // A coarse mask works by its shadow, with no coherence.
  const bool interferes = review.shifts_phase || !distances.empty();
  if (interferes)
    summary.line("talbot", distances.empty() ? "this cone has no Talbot distance" : join(distances, ", "),
                 " behind ", splitter);
  std::string at_source;
  if (review.source_grating_period && (interferes || review.source_grating >= 0)) {
    at_source = concat(", and of ", to_text(*review.source_grating_period, 5), " in a source grating");
    summary["source_grating_period_m"] = review.source_grating_period->value();
  }
  summary.line("matching", splitter, " asks for a period of ", to_text(review.analyser_period, 5), " at the ",
               review.analyser >= 0 ? "analyser" : "detector", at_source);
  summary["matching_period_m"] = review.analyser_period.value();
}

void describe_fringes(Summary& summary, const SimulationPlan& plan, const Sensing& sensing) {
  summary["visibility"] = sensing.fringes ? sensing.fringes->visibility : 0;
  if (!sensing.fringes) return summary.line("visibility", "none");
  const Fringes& fringes = *sensing.fringes;
  const double cycles = length_of(fringes.frequency);
  const Extent extent = plan.experiment.detector.extent;
  summary.line("visibility", format_number(100 * fringes.visibility, 3), "%, with ",
               format_number(100 * fringes.transmission, 3), "% of the signal left",
               cycles * std::max(extent.width, extent.height) > 0.25
                   ? concat(", in fringes of ", format_number(1 / cycles, 3), " px")
                   : "");
  const double per_urad = 1e-6 * length_of(fringes.sensitivity);
  std::string noise;
  if (const Experiment& experiment = plan.experiment; experiment.counts()) {
    // √(2/N)/V for each of the two stacks: Revol et al., Rev. Sci. Instrum. 81, 073709 (2010).
    const ScanPlan& scan = experiment.scan;
    const double photons = plan.beam.detected_photons() * fringes.transmission;
    const double variance = 2 / photons * (1.0 / scan.steps() + (scan.flats > 0 ? 1.0 / scan.flats : 0));
    const double urad = std::sqrt(variance) / fringes.visibility / per_urad;
    noise = concat("; the photons' noise is ", format_number(urad, 2), " urad in a pixel");
    summary["angular_noise_urad"] = urad;
  }
  summary.line("sensitivity", format_number(per_urad, 3), " rad for each urad of refraction", noise);
  summary["sensitivity_rad_per_urad"] = per_urad;
}

std::vector<std::string> describe_membrane(Summary& summary, const Experiment& experiment, const Body& body,
                                           const Sensing& sensing) {
  const Length pixel = experiment.sample_pixel_size().x;
  const double grain_px =
      in(std::get<Membrane>(body.shape).grain_size, pixel) /
      Geometry{Experiment::plane_of(body), experiment.source.cone_distance()}.magnification();
  const Length lever =
      experiment.geometry().effective_distance() - scaled_depth(experiment, sensing.mask_distance);
  const double per_urad = 1e-6 * in(lever, pixel);
  summary.line("speckle", "a grain is ", format_number(grain_px, 3), " px wide, and moves by ",
               format_number(per_urad, 3), " px for each urad of refraction");
  summary.add({{"grain_px", grain_px}, {"sensitivity_px_per_urad", per_urad}});
  const Lengths blur = source_blur(experiment);
  const double blur_px = std::hypot(experiment.detector.psf().x.value(), blur.x.value()) /
                         experiment.detector.pixel_size.x.value();
  if (grain_px >= 2 && blur_px > 0.9) return {};
  return {
      "the pixels do not resolve the speckle, so its shifts come out wrong: that takes grains of 3 px and a "
      "blur of 1 px"};
}

}  // namespace

std::vector<std::string> describe_pattern(Summary& summary, const SimulationPlan& plan) {
  const Body* membrane = membrane_of(plan.experiment);
  const std::optional<GratingReview> review = review_gratings(plan.experiment);
  if (membrane == nullptr && !review) return {};
  const Sensing sensing = review ? review->sensing : sensing_of(plan.experiment);
  std::vector<std::string> advice;
  if (review) {
    describe_gratings(summary, *review);
    describe_fringes(summary, plan, sensing);
    advice = review->advice;
  } else {
    advice = describe_membrane(summary, plan.experiment, *membrane, sensing);
  }
  summary.line("dark field", "tests the coherence over ", to_text(sensing.correlation_length, 3),
               "; refraction is seen as at ", to_text(sensing.energy, 4));
  summary.add({{"correlation_length_m", sensing.correlation_length.value()},
               {"refraction_energy_kev", in(sensing.energy, units::keV)}});
  return advice;
}

}  // namespace phaseline::app
