#include "physics/simulation/experiment.hpp"

#include "core/error.hpp"
#include "core/kernels/noise.hpp"

namespace phaseline {
namespace {

void validate_source(const Experiment& experiment) {
  const Source& source = experiment.source;
  require(total_photons(source.spectrum) > 0, "the source has no photons");
  for (const Line& line : source.spectrum)
    require(line.energy.value() > 0 && line.photons >= 0,
            "a spectrum needs positive energies and no negative weights");
  require(!source.distance || source.distance->value() > 0, "the source distance must be positive");
  require(source.distance ||
              (!source.magnet && !source.spot && source.size.x.value() == 0 && source.size.y.value() == 0),
          "a magnet, or a source of finite size, needs the source's distance");
  if (source.spot) {
    const auto [least, most] = std::ranges::minmax(source.spot->brightness.pixels<double>());
    require(least >= 0 && most > 0 && std::isfinite(most),
            "a source's spot needs some brightness, and none that is negative");
    require(source.spot->pixel_size.x.value() > 0 && source.spot->pixel_size.y.value() > 0,
            "a source's spot needs a positive size");
  }
  require(!source.drift.moves() || !source.is_uniform(),
          "a uniform beam looks the same wherever it drifts; give the source a profile");
  if (source.spectrum.size() == 1) return;
  for (const NamedMaterial& one : experiment.materials) {
    require(one.material.varies_with_energy(), "the material ", quote(one.name),
            " is given by delta and beta, which hold for one energy only; with a spectrum, give "
            "its formula or a table");
  }
}

void validate_detector(const Experiment& experiment) {
  const Detector& detector = experiment.detector;
  require(detector.distance.value() >= 0, "the detector's distance must not be negative");
  require(detector.pixel_size.x.value() > 0 && detector.pixel_size.y.value() > 0,
          "the pixel size must be positive");
  require(detector.extent.width > 0 && detector.extent.height > 0,
          "the detector needs a positive width and height");
  require(!detector.photons || *detector.photons > 0, "the number of photons must be positive");
  require(experiment.counts() || std::holds_alternative<IdealSensor>(detector.sensor),
          "a detector that counts needs its photons, or an exposure and a source with a flux");
  if (const auto& tail = detector.psf_tail)
    require(tail->share >= 0 && tail->share <= 1 && tail->length.value() > 0,
            "the tail of the blur needs a share from 0 to 1 and a positive length");
  if (const auto* camera = std::get_if<ScintillatorSensor>(&detector.sensor)) {
    require(camera->numerical_aperture > 0 && camera->numerical_aperture <= camera->refractive_index,
            "the numerical aperture must be positive and at most the scintillator's refractive index");
    require(camera->dark_current == 0 || detector.exposure.has_value(), "a dark current needs an exposure");
  }
}

void validate_stepping(const Experiment& experiment) {
  const ScanPlan& scan = experiment.scan;
  if (!scan.stepping) return;
  require(
      std::ranges::any_of(experiment.optics, [&](const Body& body) { return scan.stepping->moves(body); }),
      "there is no optic called ", quote(scan.stepping->optic), " to step");
  require(scan.steps() > 0 && scan.projections % scan.steps() == 0 && scan.flats % scan.steps() == 0,
          "the projections and the flats must be whole series of steps");
}

void validate_scene(const Experiment& experiment) {
  const ScanPlan& scan = experiment.scan;
  const Numerics& numerics = experiment.numerics;
  const auto& exposure = experiment.detector.exposure;
  require(scan.projections > 0 && scan.flats >= 0 && scan.darks >= 0, "a scan needs at least one projection");
  require(!scan.interval || !exposure || *scan.interval >= *exposure * (1 - 1e-12),
          "the interval between frames is shorter than the exposure");
  for (const auto* bodies : {&experiment.sample, &experiment.optics}) {
    for (const Body& body : *bodies) {
      require(body.material >= 0 && body.material < std::ssize(experiment.materials),
              "a body names a material that does not exist");
      require(!body.moves() || scan.interval || exposure,
              "a moving body needs the detector's exposure or the scan's interval");
    }
  }
  for (const Body& optic : experiment.optics) {
    const Length z = Experiment::plane_of(optic);
    if (z > experiment.detector.distance * (1 + 1e-12))
      throw InputError("an optical element at z = ", to_text(z), " lies behind the detector");
    require(!experiment.materials[optic.material].material.scatters(),
            "a microstructure is simulated in the sample only, and not in the optics");
    require(!optic.inside || Experiment::plane_of(experiment.optics.at(*optic.inside)) == z,
            "an optical element must lie in the plane of its host");
  }
  require(numerics.slices > 0 && numerics.supersampling.value_or(1) > 0 && numerics.tile.value_or(1) > 0 &&
              numerics.time_steps.value_or(1) > 0 && numerics.supersampling_y.value_or(1) > 0 &&
              numerics.tile_y.value_or(1) > 0 && numerics.source_points.value_or(1) > 0,
          "slices, supersampling, tile, time steps and source points must be positive");
  require(numerics.supersampling.value_or(1) <= most_supersampling &&
              numerics.supersampling_y.value_or(1) <= most_supersampling,
          "the supersampling must not exceed ", most_supersampling);
  require(numerics.padded || !numerics.tile, "a periodic field cannot be tiled");
  require(numerics.propagator == Propagator::fresnel || !experiment.source.cone_distance(),
          "the angular spectrum needs a plane wave: a cone beam rests on Fresnel's scaling theorem");
}

}  // namespace

Time Experiment::time_of(int projection, double share) const {
  const Time exposure = detector.exposure.value_or(Time{});
  return static_cast<double>(projection) * scan.interval.value_or(exposure) + share * exposure;
}

Angle Experiment::angle_of(int projection, double share) const {
  const double duty = detector.exposure && scan.interval ? in(*detector.exposure, *scan.interval) : 1;
  return scan.angle(projection + (scan.continuous ? share * duty : 0));
}

Lengths Experiment::wobble_of(int projection) const {
  if (!scan.wobbles()) return {};
  const kernels::NoiseKey key{numerics.seed, static_cast<std::uint32_t>(projection / scan.steps())};
  return {key.at(kernels::Stream::wobble, 0, 0).normal() * scan.wobble.x,
          key.at(kernels::Stream::wobble, 1, 0).normal() * scan.wobble.y};
}

Lengths Experiment::step_of(int frame, bool is_flat) const {
  if (!scan.stepping) return {};
  const Stepping& stepping = *scan.stepping;
  const kernels::NoiseKey key{numerics.seed, static_cast<std::uint32_t>(frame)};
  const double frames_before = frame + (is_flat ? 0 : scan.flats);
  const Length off = key.at(kernels::Stream::stepping, is_flat ? 1 : 0, 0).normal() * stepping.error +
                     frames_before * stepping.drift;
  const Lengths nominal = stepping.positions[frame % scan.steps()];
  return {nominal.x + stepping.direction[0] * off, nominal.y + stepping.direction[1] * off};
}

bool Experiment::sample_scatters() const {
  return std::ranges::any_of(sample,
                             [&](const Body& body) { return materials[body.material].material.scatters(); });
}

std::vector<Pose> Experiment::stage(int projection, double share) const {
  const Lengths shift = wobble_of(projection);
  return {{{}, {{0, 1, 0}, angle_of(projection, share)}},
          {{scan.axis_x + shift.x, shift.y, {}}, {{1, 0, 0}, scan.tilt}}};
}

Length Experiment::plane_of(const Body& optic) {
  // The outermost position, so that the members of a group share a plane.
  return optic.placements.empty() ? Length{} : optic.placements.back().pose.position.z;
}

void validate(const Experiment& experiment) {
  validate_source(experiment);
  validate_detector(experiment);
  validate_scene(experiment);
  validate_stepping(experiment);
}

}  // namespace phaseline
