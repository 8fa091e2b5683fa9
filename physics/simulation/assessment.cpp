#include "physics/simulation/assessment.hpp"

#include <set>

#include "core/decimation.hpp"
#include "core/text.hpp"
#include "physics/simulation/body_estimates.hpp"
#include "physics/simulation/gratings/fringes.hpp"
#include "physics/simulation/gratings/grating_model.hpp"
#include "physics/simulation/planes.hpp"
#include "physics/simulation/sample_rays.hpp"
#include "physics/simulation/supersampling.hpp"

namespace phaseline {
namespace {

std::set<int> sample_materials(const Experiment& experiment) {
  std::set<int> materials;
  for (const Body& body : experiment.sample) materials.insert(body.material);
  return materials;
}

std::vector<double> attenuations_per_um(const Experiment& experiment, Energy energy) {
  std::vector<double> each(experiment.materials.size());
  std::ranges::transform(experiment.materials, each.begin(), [&](const NamedMaterial& own) -> double {
    return attenuation_coefficient(own.material.at(energy).beta, energy) * units::um;
  });
  return each;
}

Length wider(Lengths lengths) { return std::max(lengths.x, lengths.y); }

void advise_on_geometry(const Experiment& experiment, Assessment& found) {
  const Length pixel = wider(experiment.sample_pixel_size());
  const Length effective = experiment.geometry().effective_distance();
  const Length resolution = std::max(pixel, found.detector_blur);
  // Unresolved fringes still sharpen edges, by Paganin's decay length √(λz δ/4πβ). Here that is the
  // resolution.
  const Length telling =
      resolution * (4 * kernels::pi * in(resolution, wavelength_of(found.energy)) / found.delta_beta[1]);
  // How to get an effective distance, which in a cone beam stays below the source's.
  const auto move_to = [&](Length wanted) -> std::string {
    const auto source = experiment.source.cone_distance();
    if (source && wanted >= *source) return "use finer pixels";
    const Length distance = source ? Length(wanted / (1 - in(wanted, *source))) : wanted;
    return "set detector.distance to about " + to_text(distance, 2);
  };
  if (found.fresnel_number < holographic_limit) {
    found.advice.push_back(
        concat("edges show several fringes: retrieve with --method ctf if the object is weak, with nonlinear "
               "if it is not, or, for Paganin's method, ",
               move_to(effective * (found.fresnel_number / (2 * holographic_limit)))));
  } else if (!found.is_near_field) {
    found.advice.push_back(concat("the sharpest rim bends rays by ", format_number(found.deflection_px, 2),
                                  " pixels, so Paganin's method will smear it: try --method nonlinear, or ",
                                  move_to(effective * (2 / found.deflection_px))));
  } else if (found.delta_beta[1] > 0 && effective < telling / 4.0) {
    found.advice.push_back("the detector's blur hides the fringes, so there is little phase contrast: " +
                           move_to(4.0 * telling));
  }
  if (found.source_blur > std::max(found.fringe_width, resolution)) {
    found.advice.emplace_back(
        "the source's blur washes out the fringes: shorten detector.distance, or move the source away");
  }
}

bool is_patterned(const Body& optic, const Experiment& experiment) {
  const Lengths pixel = experiment.sample_pixel_size();
  const Extent extent = experiment.detector.extent;
  const Lengths narrowest = detail_of(optic, experiment, false).narrowest;
  return !std::holds_alternative<Box>(optic.shape) || in(narrowest.x, pixel.x) < extent.width ||
         in(narrowest.y, pixel.y) < extent.height;
}

void advise_on_undulator(const Experiment& experiment, Assessment& found) {
  const Source& source = experiment.source;
  if (!source.undulator || !source.is_uniform()) return;
  const Length width =
      fwhm_per_sigma * source.undulator->opening_angle(found.energy).value() * *source.distance;
  const Lengths pixel = experiment.sample_pixel_size();
  const Extent extent = experiment.detector.extent;
  if (wider({pixel.x * (1.0 * extent.width), pixel.y * (1.0 * extent.height)}) < width) return;
  found.advice.push_back(
      concat("the undulator's flux and spectrum are those on its axis, but its central cone is only ",
             to_text(width, 2), " wide at the sample: give source.profile"));
}

/// Of a retrieval by propagation.
void advise_on_sample(const Sampling& sampling, Assessment& found) {
  if (found.has_patterned_optics) {
    found.advice.emplace_back(
        "optics in the beam turn the sample's refraction into contrast that the flats do not remove, so a "
        "retrieved thickness will be wrong: take them out to retrieve by propagation, or step a grating");
  }
  if (!found.is_homogeneous) {
    found.advice.emplace_back(
        "the materials differ in delta/beta, so one setting leaves fringes on some edges and blurs others: "
        "`phaseline validate` finds the best; --method two-material suits one inside another, and in slices "
        "--dense-material does");
  }
  if (found.largest_phase_step_rad > kernels::pi && std::isfinite(found.fresnel_number)) {
    found.advice.push_back(
        concat("the phase may step by more than pi between samples: `simulate --converge` tells whether "
               "simulation.supersampling must rise above ",
               supersampling_text(sampling.per_pixel)));
  }
}

/// Says so if the empty beam, or a bright fringe, reaches the top of the detector's range.
void advise_on_counts(const Experiment& experiment, const Beam& beam, Assessment& found) {
  // Chosen: the bright fringe of an edge is often a quarter above the empty beam.
  constexpr double safe_share = 0.8;
  if (!experiment.counts()) return;
  const kernels::Readout readout = experiment.detector.readout(experiment.counts());
  const double range = (readout.largest - readout.offset) / readout.gain;
  const std::optional<Fringes> fringes = sensing_of(experiment).fringes;
  const double brightest = fringes ? fringes->transmission * (1 + fringes->visibility) : 1;
  const double share =
      brightest * beam.quanta() / std::max(std::min(readout.full_well, range) - readout.dark_quanta, 0.0);
  if (share <= safe_share) return;
  found.is_saturated = share >= 1;
  const bool well_is_less = readout.full_well < range;
  found.advice.push_back(concat(
      found.is_saturated ? "the detector is saturated" : "bright fringes may saturate the detector",
      ": the empty beam gives ", format_number(share, 3), " times its ", well_is_less ? "full well" : "range",
      "; use at most ", format_number(beam.photons() * safe_share / share, 2), " photons a pixel in a frame",
      well_is_less || readout.gain == 1 ? "" : ", or a lower gain"));
}

/// Says so if plain windows let little through.
void advise_on_windows(const Experiment& experiment, Assessment& found) {
  if (found.has_patterned_optics) return;
  Experiment windows = experiment;
  windows.sample = experiment.optics;
  windows.scan = {};
  const double transmission =
      std::exp(-greatest_path(windows, attenuations_per_um(experiment, found.energy)));
  if (transmission < 0.1)
    found.advice.push_back(
        concat("the optics transmit only ", format_number(100 * transmission, 2), "% of the beam"));
}

/// Names the bodies of the sample that no projection shows.
std::vector<std::string> advice_on_view(const Experiment& experiment) {
  std::set<std::string> materials;
  std::size_t unseen = 0;
  for (const Body& body : experiment.sample) {
    if (!stays_out_of_view(body, experiment)) continue;
    ++unseen;
    materials.insert(experiment.materials[body.material].name);
  }
  if (unseen == 0) return {};
  const std::string names = join({materials.begin(), materials.end()}, ", ");
  const Lengths pixel = experiment.sample_pixel_size();
  const Extent extent = experiment.detector.extent;
  return {concat(
      unseen == 1 ? concat("a body of ", names, " stays") : concat(unseen, " bodies of ", names, " stay"),
      " outside the field of view, which reaches ", to_text(pixel.x * (extent.width / 2.0), 3),
      " along x and ", to_text(pixel.y * (extent.height / 2.0), 3),
      " along y from the beam's axis: check the position and its unit")};
}

}  // namespace

std::optional<Dose> surface_dose(const Experiment& experiment, const Beam& beam) {
  if (!experiment.counts()) return std::nullopt;
  const Spectrum spectrum = spectrum_at_sample(experiment);
  const Lengths pixel = experiment.sample_pixel_size();
  const double fluence =
      beam.photons() / (pixel.x * pixel.y).value() / total_photons(experiment.source.filtered_spectrum());
  std::optional<Dose> greatest;
  for (const int index : sample_materials(experiment)) {
    const NamedMaterial& own = experiment.materials[index];
    // A gas in a hollow has a dose of its own, but too little mass for that to matter.
    if (own.material.is_gas()) continue;
    const bool is_known = own.material.mass_energy_absorption(spectrum[0].energy).has_value();
    const Material material = is_known ? own.material : Material::named("water");
    Dose dose{0, is_known ? own.name : "water"};
    for (const Line& line : spectrum)
      dose.gray += fluence * line.photons * line.energy.value() *
                   material.mass_energy_absorption(line.energy).value_or(0);
    if (!greatest || dose.gray > greatest->gray) greatest = dose;
  }
  return greatest;
}

std::optional<double> mean_dose(const Experiment& experiment, const Beam& beam) {
  const std::optional<double> per_photon =
      experiment.counts() ? mean_dose_per_photon(experiment) : std::nullopt;
  return per_photon ? std::optional(*per_photon * beam.photons() * experiment.scan.projections)
                    : std::nullopt;
}

std::vector<std::string> advice_on_setup(const Experiment& experiment, const Sampling& sampling) {
  const Experiment resolved = resolved_part(experiment);
  std::vector<std::string> advice = advice_on_view(experiment);
  std::ranges::copy(advice_on_depth(resolved), std::back_inserter(advice));
  std::ranges::copy(advice_on_resolution(resolved, sampling.per_pixel), std::back_inserter(advice));
  std::ranges::copy(advice_on_models(experiment), std::back_inserter(advice));
  return advice;
}

Assessment assess(const Experiment& experiment, const Beam& beam, const Sampling& sampling,
                  bool is_differential) {
  const Geometry geometry = experiment.geometry();
  const Energy energy = mean_energy(beam.lines());
  const Length wavelength = wavelength_of(energy);
  const Length pixel = wider(experiment.sample_pixel_size());
  Assessment found{
      .energy = energy,
      .fresnel_number = fresnel_number(experiment.sample_pixel_size(), energy, geometry.effective_distance()),
      .fringe_width = std::sqrt((wavelength * geometry.effective_distance()).value()) * units::m,
      .detector_blur = wider(experiment.detector.psf()) / geometry.magnification(),
      .source_blur = wider(source_blur(experiment)) / geometry.magnification(),
      .dose = surface_dose(experiment, beam)};

  std::vector<double> phase_per_um(experiment.materials.size());
  const std::vector<Length> sample_step = greatest_step(experiment, wider(sampling.step), false);
  const std::vector<Length> pixel_step = greatest_step(experiment, pixel, true);
  std::vector<double> ratios;
  for (const int index : sample_materials(experiment)) {
    const OpticalConstants constants = experiment.materials[index].material.at(energy);
    const auto phase_of = [&](Length path) {
      return 2 * kernels::pi * std::abs(constants.delta) * in(path, wavelength);
    };

    phase_per_um[index] = phase_of(units::um);
    found.largest_phase_step_rad = std::max(found.largest_phase_step_rad, phase_of(sample_step[index]));
    found.deflection_px =
        std::max(found.deflection_px, std::abs(constants.delta) * in(pixel_step[index], pixel) *
                                          in(geometry.effective_distance(), pixel));
    if (constants.beta > 0 && constants.delta != 0 && !experiment.materials[index].material.is_gas())
      ratios.push_back(constants.delta / constants.beta);
  }
  found.least_transmission = std::exp(-greatest_path(experiment, attenuations_per_um(experiment, energy)));
  found.greatest_phase_rad = greatest_path(experiment, phase_per_um);
  found.has_patterned_optics = std::ranges::any_of(
      experiment.optics, [&](const Body& optic) { return is_patterned(optic, experiment); });
  if (!ratios.empty()) found.delta_beta = {std::ranges::min(ratios), std::ranges::max(ratios)};
  found.is_homogeneous = found.delta_beta[1] <= 1.25 * found.delta_beta[0];
  found.is_near_field = found.fresnel_number >= holographic_limit && found.deflection_px <= 3;
  found.advice = advice_on_setup(experiment, sampling);
  std::ranges::copy(Coherence(resolved_part(experiment)).advice(), std::back_inserter(found.advice));
  advise_on_counts(experiment, beam, found);
  advise_on_windows(experiment, found);
  advise_on_undulator(experiment, found);
  if (found.least_transmission < 0.1) {
    found.advice.push_back(concat("the thickest ray transmits only ",
                                  format_number(100 * found.least_transmission, 2), "%: raise the energy"));
  }
  if (is_differential) return found;
  advise_on_geometry(experiment, found);
  advise_on_sample(sampling, found);
  return found;
}

}  // namespace phaseline
