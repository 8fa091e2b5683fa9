#include "physics/simulation/gratings/grating_model.hpp"

#include "core/error.hpp"
#include "physics/simulation/beam.hpp"
#include "physics/simulation/gratings/fringes.hpp"
#include "physics/simulation/gratings/gratings.hpp"

namespace phaseline {
namespace {

/// Why orders cannot stand for the gratings; empty if they can.
std::string objection_to_orders(const Experiment& experiment, const SortedOptics& optics) {
  if (optics.gratings.empty())
    return "a grating that stands still, faces the beam and fills the field of view";
  for (const Body& other : optics.others) {
    if (std::holds_alternative<Grating>(other.shape))
      return "every grating to stand still, face the beam and fill the field of view";
    if (std::holds_alternative<Membrane>(other.shape)) return "a beam with no membrane";
    if (experiment.scan.stepping && experiment.scan.stepping->moves(other))
      return "the stepped optic to be a grating";
  }
  return experiment.numerics.slices > 1 ? "the sample in one slice" : "";
}

/// Whether a pixel is wider than the fringes that propagation gives the sample's edges.
bool hides_propagation(const Experiment& experiment) {
  return fresnel_number(experiment.sample_pixel_size(), mean_energy(experiment.source.filtered_spectrum()),
                        experiment.geometry().effective_distance()) >= 1;
}

/// The samples across a pixel, along x and y, that put eight across each bar.
PlaneVector samples_for_bars(const Experiment& experiment, const SortedOptics& optics) {
  const Lengths pixel = experiment.sample_pixel_size();
  PlaneVector samples{4, 4};
  for (const RegularGrating& grating : optics.gratings) {
    const double per_period = 8 / std::min(grating.shape.duty_cycle, 1 - grating.shape.duty_cycle);
    for (const PlaneVector& frequency : std::span(grating.frequencies).first(grating.is_crossed() ? 2 : 1)) {
      samples = {std::max(samples[0], per_period * std::abs(frequency[0]) * pixel.x.value()),
                 std::max(samples[1], per_period * std::abs(frequency[1]) * pixel.y.value())};
    }
  }
  return samples;
}

bool wave_takes_long(const Experiment& experiment, const SortedOptics& optics) {
  const PlaneVector samples = samples_for_bars(experiment, optics);
  const double lines = std::min<double>(static_cast<double>(experiment.source.spectrum.size()), 30);
  // The wave is carried from several points for each period that the source shifts the first grating's
  // shadow.
  const Lengths size = experiment.source.fwhm();
  const RegularGrating& first = optics.gratings.front();
  const double periods = size.x.value() * length_of(first.frequencies[0]) *
                         (optics.gratings.back().depth - first.depth) /
                         experiment.source.distance.value_or(units::m).value();
  const bool needs_points = optics.gratings.size() > 2 && periods > 2;
  return needs_points ||
         samples[0] * samples[1] * static_cast<double>(experiment.detector.extent.area()) * lines > 0x1p28;
}

/// The wave model blurs the image by the scattering, which holds for one pattern, or for those before the
/// sample.
bool has_analyser(const Experiment& experiment, const SortedOptics& optics) {
  std::vector<Length> planes;
  for (const RegularGrating& grating : optics.gratings) planes.push_back(grating.z);
  for (const Body& other : optics.others) planes.push_back(Experiment::plane_of(other));
  if (planes.empty() || !experiment.sample_scatters()) return false;
  const auto [first, last] = std::ranges::minmax(planes);
  return last.value() > 0 && first < last;
}

GratingModel usual_model(const Experiment& experiment, const SortedOptics& optics) {
  const Numerics& numerics = experiment.numerics;
  if (!objection_to_orders(experiment, optics).empty()) return GratingModel::wave;
  if (has_analyser(experiment, optics)) return GratingModel::orders;
  if (numerics.source_points || !hides_propagation(experiment)) return GratingModel::wave;
  if (experiment.scan.stepping) {
    const PlaneVector needed = samples_for_bars(experiment, optics);
    const int given = std::max(numerics.supersampling.value_or(0), numerics.supersampling_y.value_or(0));
    return given >= std::max({needed[0], needed[1], 32.0}) ? GratingModel::wave : GratingModel::orders;
  }
  return !numerics.supersampling && wave_takes_long(experiment, optics) ? GratingModel::orders
                                                                        : GratingModel::wave;
}

}  // namespace

GratingModel choose_grating_model(const Experiment& experiment) {
  const SortedOptics optics(experiment);
  const GratingModel model =
      experiment.numerics.gratings ? *experiment.numerics.gratings : usual_model(experiment, optics);
  const std::string objection = objection_to_orders(experiment, optics);
  if (model == GratingModel::orders) {
    require(objection.empty(), "a sum of diffraction orders needs ", objection);
  } else {
    require(
        !has_analyser(experiment, optics),
        "behind a sample with a microstructure, several planes of optics need simulation.gratings: orders",
        objection.empty() ? "" : ", and that needs " + objection);
  }
  return model;
}

Experiment resolved_part(Experiment experiment) {
  Numerics& numerics = experiment.numerics;
  if (numerics.gratings != GratingModel::orders) return experiment;
  experiment.optics = SortedOptics(experiment).others;
  experiment.scan.stepping.reset();
  // No wave travels on that grid, and the source only blurs it.
  experiment.source.size = experiment.source.fwhm();
  experiment.source.spot.reset();
  numerics.gratings.reset();
  numerics.supersampling = numerics.supersampling.value_or(4);
  numerics.margin = 0;
  return experiment;
}

std::vector<std::string> advice_on_models(const Experiment& experiment) {
  std::vector<std::string> advice;
  if (experiment.numerics.gratings == GratingModel::orders && !hides_propagation(experiment)) {
    advice.emplace_back(
        "these pixels show the fringes of the sample's own edges, which a sum of diffraction orders leaves "
        "out");
  }
  if (!experiment.sample_scatters()) return advice;
  const Sensing sensing = sensing_of(experiment);
  for (const NamedMaterial& one : experiment.materials) {
    if (const auto doubt = one.material.doubt_on_scattering(sensing.energy, sensing.correlation_length))
      advice.push_back(concat("the dark field of ", one.name, " is too strong: ", *doubt));
  }
  return advice;
}

}  // namespace phaseline
