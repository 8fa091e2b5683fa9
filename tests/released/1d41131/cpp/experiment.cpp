#include <physics/experiment.hpp>

#include "record.hpp"

using namespace phaseline;
using namespace units;

namespace {

void use_bodies() {
  DEFAULTS(Sphere, radius);
  DEFAULTS(Ellipsoid, radii);
  DEFAULTS(Cylinder, radius, length);
  DEFAULTS(Box, size);
  DEFAULTS(Spheres, balls);
  DEFAULTS(Metaballs, balls);
  DEFAULTS(Voxels, labels, voxel_size, label);
  DEFAULTS(ThicknessMap, thickness_um, pixel_size);
  DEFAULTS(Grating, period, thickness, duty_cycle, size);
  DEFAULTS(SiemensStar, radius, thickness, spokes);
  DEFAULTS(Lens, radius, aperture, count, web);
  DEFAULTS(Aperture, opening, thickness, round);
  DEFAULTS(Body, shape, material, placements, inside);
  DEFAULTS(PackingSpec, count, smallest_radius, largest_radius, container, seed);
  DEFAULTS(TriangleMesh, vertices, triangles);
  const Spheres pack = pack_spheres({4, um, 2.0 * um, Cylinder{9.0 * um, 8.0 * um}, 7});
  MEMBERS(Ball, pack.balls.at(3), centre, radius);
  MEMBERS(Point, pack.balls[0].centre, x, y, z);
  const Mesh mesh(
      {{{0, 0, 0}, {1, 0, 0}, {0, 2, 0}, {0, 0, 3}}, {{0, 1, 2}, {0, 1, 3}, {1, 2, 3}, {0, 3, 2}}}, mm);
  record_all("mesh", mesh.surface().triangles.size(), mesh.bounds()[1][2], mesh.triangles_turned());

  const Waypoint end{2.0 * s, {um, nm, mm}, 10.0 * deg};
  const Placement placement{{{um, um, um}, {{0, 1, 0}, deg}}, Trajectory({{0.0 * s}, end})};
  MEMBERS(Waypoint, end, time, shift, turn);
  MEMBERS(Placement, placement, pose, motion);
  MEMBERS(Pose, placement.at(s), position, rotation);
  MEMBERS(Rotation, placement.motion->applied_to({}, s).rotation, axis, angle);
  const Body body{Shape(Box{{um, um, um}}), 0, {placement}};
  CHECK(body.moves() && std::holds_alternative<Box>(body.shape) && Rotation{}.axis[2] == 1);
}

void use_instruments() {
  const Absorber foil{Material::named("Al"), 0.1 * mm};
  const Magnet wiggler{2.5 * GeV, 0.2 * ampere, 1.5 * tesla, 4};
  MEMBERS(Absorber, foil, material, thickness);
  MEMBERS(Magnet, wiggler, electron_energy, current, field, poles);
  record_all("magnet", Magnet{}.poles, wiggler.critical_energy(), wiggler.opening_angle(),
             wiggler.angular_flux(15.0 * keV, 1e-4 * rad));
  const Source source{wiggler.spectrum(30.0 * m, 10.0 * keV, 20.0 * keV, keV),
                      true,
                      wiggler,
                      {foil},
                      30.0 * m,
                      false,
                      {um, nm},
                      {mm, cm},
                      {{nm, um}, {um, nm}, 0.01}};
  MEMBERS(Source, source, spectrum, absolute, magnet, filters, distance, cone, size, profile, drift);
  MEMBERS(Drift, source.drift, per_frame, jitter, intensity_jitter);
  DEFAULTS(Source, spectrum, absolute, magnet, filters, distance, cone, size, profile, drift);
  record_all("source", source.cone_distance(), source.is_uniform(), source.drift.moves(),
             foil.transmission(15.0 * keV), total_photons(source.filtered_spectrum()),
             mean_energy(gaussian_band(15.0 * keV, keV)));

  const ScintillatorSensor camera{foil};
  MEMBERS(ScintillatorSensor, camera, scintillator, light_yield_per_kev, refractive_index, numerical_aperture,
          lens_transmission, quantum_efficiency, dark_current, read_noise, full_well, gain, dark_level, bits);
  DEFAULTS(CountingSensor, sensor, threshold, bits);
  DEFAULTS(Detector, distance, pixel_size, extent, psf_fwhm, sensor, photons, exposure, noise, gain_variation,
           dead_pixels, pattern_seed);
  for (const Detector& detector :
       {Detector{.pixel_size = {um, nm}, .sensor = IdealSensor{}}, Detector{.sensor = camera},
        Detector{.psf_fwhm = Lengths{nm, um}, .sensor = CountingSensor{foil, keV, 12}}})
    record_all("detector", detector.psf(), detector.efficiency(15.0 * keV),
               detector.quanta_per_photon(15.0 * keV));
}

}  // namespace

void use_experiment() {
  use_bodies();
  use_instruments();
  DEFAULTS(ScanPlan, projections, flats, darks, start, range, tilt, axis_x, interval, continuous);
  DEFAULTS(Numerics, supersampling, padded, margin, tile, slices, propagator, time_steps, spectrum_tolerance,
           seed, precision);
  CHECK(Numerics{}.propagator == Propagator::fresnel && Numerics{}.precision == Precision::float32);
  const Experiment experiment{{.spectrum = {{15.0 * keV}}, .distance = m},
                              {{"water", Material::named("water")}},
                              {{Sphere{um}}},
                              {{Grating{8.0 * um, um}, 0, {{{{um, um, cm}}}}}},
                              {5.0 * cm, {um, 2.0 * um}, {8, 8}, {}, {}, 100, 0.5 * s},
                              {4, 2, 1, 10.0 * deg, 180.0 * deg, 20.0 * deg, um, s, true}};
  validate(experiment);
  CHECK_THROWS(std::runtime_error, validate(Experiment{}))
  MEMBERS(Experiment, experiment, source, materials, sample, optics, detector, scan, numerics);
  MEMBERS(NamedMaterial, experiment.materials[0], name, material);
  MEMBERS(ScanPlan, experiment.scan, projections, flats, darks, start, range, tilt, axis_x, interval,
          continuous);
  record_all("experiment", experiment.geometry().magnification(), experiment.sample_pixel_size(),
             experiment.counts(), experiment.needs_flats(), experiment.time_of(2, 0.5),
             experiment.angle_of(2, 0.5), experiment.scan.angle(1.5), experiment.scan.turns(),
             experiment.stage(1, 0).front().rotation.angle, Experiment::plane_of(experiment.optics[0]));
}
