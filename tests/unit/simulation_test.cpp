// Whole simulations: sampling, planes, tiles, spectra and motion.
#include "core/fourier/lengths.hpp"
#include "core/io/file.hpp"
#include "core/operations.hpp"
#include "physics/simulation/slicer.hpp"
#include "tests/support/experiments.hpp"
#include "tests/support/program.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

SimulationPlan plan_of(const Experiment& experiment) { return {experiment, simulation_memory(backend())}; }

/// The column of an image's centre of mass, from the axis.
double centroid_x(const Values& image, Extent extent) {
  return mean_of(tabulate(
             extent, [&](int x, int y) { return centre_of(x, extent.width) * image[extent.index(x, y)]; })) /
         mean_of(image);
}

constexpr const char* white_beam = R"(
source:
  bending_magnet: {electron_energy: 2.5 GeV, current: 200 mA, field: 1.5 T, energies: {from: 6 keV, to: 60 keV, step: 0.25 keV}}
  distance: 30 m
  filters: [{material: Al, thickness: 0.3 mm}]
sample:
  - {shape: sphere, radius: 20 um, material: PMMA}
  - {shape: sphere, radius: 6 um, material: Mo, position: {x: 20 um, y: 20 um}}
detector: {distance: 10 cm, pixel_size: 1 um, width: 64, height: 64}
simulation: {supersampling: 3}
)";

}  // namespace

TEST_CASE("default sampling and padding agree with a twice finer and twice larger grid", "[simulation]") {
  const auto [x, distance, size] =
      GENERATE(std::tuple(60.0, 5.0, 128), std::tuple(0.0, 100.0, 128), std::tuple(40.0, 50.0, 96));
  Experiment experiment =
      basic_experiment({body_at(Sphere{40.0 * um}, {x * um, {}, {}})}, distance * cm, {size, size});
  const Sampling sampling = plan_of(experiment).sampling;
  const Values image = image_of(experiment);
  const int field = sampling.grid.width / sampling.supersampling;
  experiment.numerics = {.supersampling = 2 * sampling.supersampling, .margin = field - size / 2};
  CAPTURE(x, distance, sampling.supersampling, sampling.grid.width);
  CHECK(variance_of(image) > 1e-3);
  CHECK(rms_difference(image, image_of(experiment)) < 1e-3);
}

TEST_CASE("an empty beam is 1 at every size, in both precisions", "[simulation][pitfall]") {
  const auto extent = GENERATE(Extent{1, 1}, Extent{1, 64}, Extent{101, 37});
  Experiment experiment = basic_experiment({}, 5.0 * cm, extent);
  experiment.numerics.padded = GENERATE(true, false);
  experiment.numerics.precision = GENERATE(Precision::float32, Precision::float64);
  CHECK(max_difference(image_of(experiment), Values(extent.area(), 1)) < 2e-6);
}

TEST_CASE("the ground truth is each material's mean thickness over a pixel", "[simulation]") {
  const Simulated result = simulate(backend(), experiment_from(R"(
source: {energy: 15 keV}
sample:
  - {shape: sphere, radius: 6 um, material: air, inside: tube}
  - {name: tube, shape: box, size: [21 um, 100 um, 30 um], material: water}
optics: [{shape: grating, period: 4 um, thickness: 1 um, material: water}]
detector: {distance: 1 cm, pixel_size: 1 um, width: 32, height: 20}
)"));
  REQUIRE(result.truth.size() == 2);
  const Values water = values_of(result.truth[0]);
  CHECK(Values(water.begin() + 4, water.begin() + 7) == Values{0, 15, 30});
  CHECK(mean_of(values_of(result.truth[1])) * 640 == Approx(288 * pi).epsilon(1e-3));
  CHECK(mean_of(water) * 640 == Approx(21 * 20 * 30 - 288 * pi).epsilon(1e-4));
}

TEST_CASE("a phase step of 45 rad beside vacuum is reported, with a warning unless it is a wall",
          "[simulation][pitfall]") {
  const Length per_radian = wavelength_of(15.0 * keV) / (2 * pi * 1e-6);
  const auto advice_for = [](const Shape& shape, double radians) {
    Experiment experiment = basic_experiment({body_at(shape)}, cm, {32, 32});
    experiment.materials = {{"a", Material::from_constants({1e-6, 1e-9})}};
    const SimulationReport report = simulate(backend(), experiment).report;
    CHECK(report.largest_phase_step == Approx(radians).epsilon(1e-5));
    return join(advice_on(plan_of(experiment), report), "");
  };
  const auto map_of = [&](double radians) {
    return ThicknessMap{from_doubles({radians * in(per_radian, um)}, {1, 1}, Precision::float64),
                        {10.0 * um, 10.0 * um}};
  };
  CHECK_CONTAINS(advice_for(map_of(45), 45), "up to 45 rad");
  CHECK(advice_for(map_of(2), 2).empty());
  CHECK(advice_for(Box{{10.0 * um, 10.0 * um, 45.0 * per_radian}}, 45).empty());
  CHECK(advice_for(Grating{4.3 * um, 45.0 * per_radian}, 45).empty());
  CHECK(advice_for(SiemensStar{12.0 * um, 45.0 * per_radian, 18}, 45).empty());
}

TEST_CASE("a slope too steep for the grid gets a warning, also beside walls", "[simulation]") {
  Experiment experiment = basic_experiment({body_at(Box{{9.0 * um, 9.0 * um, 200.0 * um}})}, cm, {32, 32});
  experiment.numerics.supersampling = 2;
  const auto advice = [&] {
    return join(advice_on(plan_of(experiment), simulate(backend(), experiment).report), "");
  };
  CHECK(advice().empty());
  experiment.sample.push_back(body_at(Ellipsoid{{12.0 * um, 12.0 * um, 150.0 * um}}));
  CHECK_CONTAINS(advice(), "a slope is aliased");
}

TEST_CASE("each example has fused kernels on 2048 by 2048 pixels", "[simulation]") {
  for (const auto& entry : std::filesystem::directory_iterator(source_folder() / "configs")) {
    if (entry.path().extension() != ".yaml") continue;
    Experiment experiment = experiment_from(io::read_file(entry.path(), 1 << 20), entry.path().parent_path());
    experiment.detector.extent = {2048, 2048};
    CAPTURE(entry.path());
    CHECK(experiment.numerics.propagator == Propagator::fresnel);
    CHECK(fused_layout(plan_of(experiment).sampling.grid, Precision::float32).has_value());
  }
}

TEST_CASE("a field beyond the ladder is cut into fused tiles, which agree with it", "[simulation]") {
  Experiment experiment =
      basic_experiment({body_at(Cylinder{700.0 * um}, {-690.0 * um, {}, {}}), body_at(Sphere{9.0 * um})},
                       10.0 * cm, {2048, 24});
  experiment.numerics = {.supersampling = GENERATE(4, 6), .slices = GENERATE(1, 2)};
  const Simulated tiled = simulate(backend(), experiment);
  experiment.numerics.tile = 2048;
  const Simulated whole = simulate(backend(), experiment);
  CHECK((tiled.report.fused && !whole.report.fused));
  CHECK(max_difference(values_of(tiled.projections), values_of(whole.projections)) < 1e-4);
}

TEST_CASE("a body that the grid misses raises the supersampling across it, or is named", "[simulation]") {
  Experiment experiment = basic_experiment({body_at(Cylinder{0.02 * um})}, 0.01 * cm, {16, 16});
  CHECK(plan_of(experiment).sampling.per_pixel == Extent{50, 32});
  experiment.numerics.supersampling = 4;
  CHECK_CONTAINS(join(advice_on(plan_of(experiment), {}), ""), "does not resolve a body of PMMA");
}

TEST_CASE("bodies far along the beam get their own slabs and their margin, or a warning", "[simulation]") {
  const Body far = body_at(Sphere{12.0 * um}, {20.0 * um, {}, -40.0 * cm});
  const Body near = body_at(Sphere{6.0 * um}, {-10.0 * um, {}, {}});
  Experiment experiment = basic_experiment({far, near}, 5.0 * cm, {48, 48});
  experiment.numerics.supersampling = 4;
  CHECK_CONTAINS(join(advice_on(plan_of(experiment), {}), ""), "reaches 40 cm along the beam");
  experiment.numerics.slices = 2;
  CHECK(advice_on(plan_of(experiment), {}).empty());
  Experiment as_optic = basic_experiment({near}, 5.0 * cm, {48, 48});
  as_optic.optics = {far};
  as_optic.numerics = {.supersampling = 4, .margin = 400};
  CHECK(max_difference(image_of(experiment), image_of(as_optic)) < 1e-4);
}

TEST_CASE("three bodies at uneven distances need three slabs", "[simulation]") {
  const Body first = body_at(Cylinder{20.0 * um}, {{}, {}, -10.0 * cm});
  const Body second = body_at(Cylinder{20.0 * um}, {15.0 * um, {}, {}});
  const Body third = body_at(Cylinder{20.0 * um}, {30.0 * um, {}, 5.0 * cm});
  Experiment experiment = basic_experiment({third, first, second}, 10.0 * cm, {96, 2});
  experiment.detector.pixel_size = {2.0 * um, 2.0 * um};
  experiment.numerics = {.supersampling = 16, .slices = 2};
  CHECK_CONTAINS(join(advice_on(plan_of(experiment), {}), ""), "raise simulation.slices above 2");
  Experiment as_optics = experiment;
  as_optics.sample = {second};
  as_optics.optics = {first, third};
  as_optics.numerics.slices = 1;
  experiment.numerics.slices = 3;
  CHECK(advice_on(plan_of(experiment), {}).empty());
  CHECK(max_difference(image_of(experiment), image_of(as_optics)) < 1e-4);
}

TEST_CASE("tiles agree with the untiled field, and are chosen when memory is short",
          "[simulation][sanitize]") {
  Experiment experiment = basic_experiment(
      {body_at(Sphere{30.0 * um}, {7.0 * um, {}, {}}), body_at(Cylinder{9.0 * um}, {-40.0 * um, {}, {}})},
      10.0 * cm, {131, 100});
  experiment.numerics.supersampling = 4;
  const Simulated whole = simulate(backend(), experiment);
  const SimulationPlan squeezed(experiment, plan_of(experiment).sampling.bytes / 2);
  CHECK(squeezed.sampling.tiles().size() > 1);
  CHECK_THROWS_AS(SimulationPlan(experiment, 1000), MemoryError);
  experiment.numerics.tile = 50;
  const Simulated tiled = simulate(backend(), experiment);
  CHECK(plan_of(experiment).sampling.tiles().size() == 6);
  CHECK(max_difference(values_of(tiled.projections), values_of(whole.projections)) < 1e-4);
  CHECK(max_difference(values_of(tiled.truth[0]), values_of(whole.truth[0])) < 1e-5);
}

TEST_CASE("multislice meets the projection approximation for a thin sample, and leaves it for a deep one",
          "[simulation]") {
  Experiment experiment = basic_experiment({body_at(Sphere{12.0 * um})}, 5.0 * cm, {48, 48});
  experiment.numerics.supersampling = 4;
  const Simulated thin = simulate(backend(), experiment);
  experiment.numerics.slices = 8;
  const Simulated sliced = simulate(backend(), experiment);
  CHECK(max_difference(values_of(sliced.projections), values_of(thin.projections)) < 1e-4);
  CHECK(values_of(sliced.truth[0]) == values_of(thin.truth[0]));

  // Sliced, a sphere 4 cm down the beam is 1 cm from the detector.
  experiment.sample = {body_at(Sphere{12.0 * um}, {{}, {}, 4.0 * cm})};
  Experiment nearer = basic_experiment({body_at(Sphere{12.0 * um})}, cm, {48, 48});
  nearer.numerics.supersampling = 4;
  CHECK(max_difference(image_of(experiment), image_of(nearer)) < 3e-4);
  CHECK(max_difference(image_of(experiment), values_of(thin.projections)) > 0.05);
}

TEST_CASE("planes along the beam act in turn", "[simulation][sanitize]") {
  constexpr Extent extent{96, 64};
  Experiment experiment = basic_experiment({body_at(Sphere{8.0 * um})}, 5.0 * cm, extent);
  experiment.optics = {body_at(Grating{4.0 * um, 9.0 * um}, {{}, {}, -3.0 * cm}),
                       body_at(SiemensStar{10.0 * um, 5.0 * um, 5}, {{}, {}, 2.0 * cm})};
  experiment.detector.pixel_size = {0.25 * um, 0.25 * um};
  experiment.detector.psf_fwhm = Lengths{};
  experiment.numerics = {.supersampling = 1, .padded = false, .precision = Precision::float64};
  const OpticalConstants pmma = experiment.materials[0].material.at(15.0 * keV);
  const double wavelength_um = in(wavelength_of(15.0 * keV), um);
  reference::Wave wave(extent.area(), 1);
  for (const auto& [body, onward] :
       {std::pair(experiment.optics[0], 3e4), {experiment.sample[0], 2e4}, {experiment.optics[1], 3e4}}) {
    const Values t =
        values_of(project(backend(), {body}, 1, SampleGrid::centred(extent, experiment.detector.pixel_size),
                          Precision::float64));
    for (std::size_t i = 0; i < t.size(); ++i)
      wave[i] *= std::exp(-2 * pi / wavelength_um * std::complex(pmma.beta, pmma.delta) * t[i]);
    wave = reference::multiply_spectrum(wave, extent, [&, z = onward](double fx, double fy) {
      return std::polar(1.0, -pi * wavelength_um * z * 16 * (fx * fx + fy * fy));
    });
  }
  CHECK(max_difference(image_of(experiment), reference::intensity(wave)) < 1e-10);
}

TEST_CASE("a cone beam is a plane wave at pixel/M and distance/M, in single precision as in double",
          "[simulation][pitfall]") {
  Experiment cone = basic_experiment({body_at(Sphere{12.0 * um})}, 90.0 * cm, {48, 40});
  cone.source.distance = 10.0 * cm;
  cone.detector.pixel_size = {10.0 * um, 10.0 * um};
  cone.numerics.supersampling = 4;
  Experiment plane = basic_experiment(cone.sample, 9.0 * cm, {48, 40});
  plane.numerics = {.supersampling = 4, .precision = Precision::float64};
  CHECK(max_difference(image_of(cone), image_of(plane)) < 2e-5);

  // The same sphere as an optical element, twice as large at twice the distance from the source.
  cone.sample.clear();
  cone.optics = {body_at(Ellipsoid{{24.0 * um, 24.0 * um, 12.0 * um}}, {{}, {}, 10.0 * cm})};
  plane.detector.distance = 4.0 * cm;
  CHECK(max_difference(image_of(cone), image_of(plane)) < 2e-5);
}

TEST_CASE("a finite source blurs by its size times the ratio of the distances", "[simulation]") {
  Experiment experiment = basic_experiment({body_at(Sphere{12.0 * um})}, 10.0 * cm, {64, 64});
  experiment.source.distance = 10.0 * units::m;
  experiment.source.cone = GENERATE(false, true);
  experiment.numerics.supersampling = 4;
  Experiment widened = experiment;
  experiment.source.size = {400.0 * um, 100.0 * um};
  widened.detector.psf_fwhm = Lengths{std::hypot(1, 4) * um, std::hypot(1, 1) * um};
  CHECK(max_difference(image_of(experiment), image_of(widened)) < 1e-5);
}

TEST_CASE("a spectrum is the weighted sum of its lines", "[simulation]") {
  Experiment experiment = basic_experiment({body_at(Sphere{12.0 * um})}, 5.0 * cm, {40, 40});
  experiment.numerics = {.supersampling = 4, .padded = false};
  const Values soft = image_of(experiment);
  experiment.source.spectrum = {{30.0 * keV}};
  Values expected = image_of(experiment);
  for (std::size_t i = 0; i < soft.size(); ++i) expected[i] = 0.25 * soft[i] + 0.75 * expected[i];
  experiment.source.spectrum = {{15.0 * keV, 2}, {30.0 * keV, 6}};
  CHECK(max_difference(image_of(experiment), expected) < 2e-6);
}

TEST_CASE("a long spectrum is reduced to few energies within the stated error, across an absorption edge",
          "[simulation]") {
  Experiment experiment = experiment_from(white_beam);
  experiment.numerics.spectrum_tolerance = 0;
  const Values exact = image_of(experiment);
  for (const double tolerance : {1e-2, 1e-3, 1e-4}) {
    experiment.numerics.spectrum_tolerance = tolerance;
    const Beam beam(experiment);
    CAPTURE(tolerance, beam.lines().size());
    CHECK(beam.lines().size() < experiment.source.spectrum.size() / 4);
    CHECK(beam.reduction_error() <= tolerance);
    CHECK(max_difference(image_of(experiment), exact) < tolerance);
  }
}

TEST_CASE("a Gaussian band has its mean and width", "[simulation]") {
  const Spectrum band = experiment_from(
                            "{source: {energy: 20 keV, bandwidth: 2 %}, detector: {distance: 1 cm, "
                            "pixel_size: 1 um, width: 1, height: 1}}")
                            .source.spectrum;
  double variance = 0;
  for (const Line& line : band) variance += line.photons * std::pow(in(line.energy, keV) - 20, 2);
  CHECK(in(mean_energy(band), keV) == Approx(20));
  CHECK(2.35482 * std::sqrt(variance) == Approx(0.4).epsilon(1e-3));
}

TEST_CASE("a magnet's beam has its vertical profile, which drifts from frame to frame",
          "[simulation][sanitize]") {
  const auto propagator = GENERATE("fresnel", "angular_spectrum");
  const Experiment experiment = experiment_from(concat(R"(
source:
  wiggler: {electron_energy: 3 GeV, current: 0.3 A, field: 2 T, poles: 12, energies: {from: 20 keV, to: 40 keV, step: 20 keV}}
  distance: 25 m
  geometry: parallel
  drift: {per_frame: {y: 400 um}}
detector: {distance: 0 m, pixel_size: 100 um, width: 4, height: 80, psf_fwhm: 0 px, exposure: 1 us, noise: false}
scan: {flats: 2}
simulation: {supersampling: 1, propagator: )",
                                                       propagator, "}"));
  const Simulated result = simulate(backend(), experiment);
  for (const int tick : {0, 1, 2}) {
    const Values expected = tabulate({4, 80}, [&](int /*x*/, int y) {
      const Angle psi = std::atan((centre_of(y, 80) * 1e-4 - tick * 4e-4) / 25) * units::rad;
      const auto photons = [&](double kev) {
        return experiment.source.magnet->angular_flux(kev * keV, psi) * 1e3 * 20 / kev *
               std::pow(1e-4 / 25, 2) * 1e-6;
      };
      return photons(20) + photons(40);
    });
    CHECK(relative_l2(values_of(tick < 2 ? result.flats.frame(tick) : result.projections), expected) < 2e-6);
  }
  // On the axis at the critical energy the flux is 1.327e13 E²[GeV] I[A] H₂(1) for each pole and mrad², with
  // H₂(1) = 1.454.
  const Magnet& magnet = *experiment.source.magnet;
  CHECK(in(magnet.critical_energy(), keV) == Approx(0.665 * 9 * 2).epsilon(1e-4));
  CHECK(magnet.angular_flux(magnet.critical_energy(), {}) * 1e-6 ==
        Approx(12 * 1.327e13 * 9 * 0.3 * 1.454).epsilon(1e-3));
}

TEST_CASE("tomography turns the sample about y, and laminography tilts that axis", "[simulation]") {
  const auto truth_for = [](const std::string& scan) {
    return simulate(backend(), experiment_from(R"(
source: {energy: 15 keV}
sample: [{shape: sphere, radius: 4 um, material: PMMA, position: {x: 6 um, z: 10 um}}]
detector: {distance: 0 cm, pixel_size: 1 um, width: 40, height: 40}
scan: )" + scan))
        .truth[0];
  };
  const Image turning = truth_for("{type: tomography, projections: 4, range: 360 deg, axis_offset: 1 um}");
  const std::array expected{7, 11, -5, -9};
  for (int i = 0; i < 4; ++i)
    CHECK(centroid_x(values_of(turning.frame(i)), {40, 40}) == Approx(expected[i]).margin(1e-3));
  const Values tilted = values_of(truth_for("{type: laminography, projections: 1, tilt: 30 deg}"));
  CHECK(centroid_x(tabulate({40, 40}, [&](int x, int y) { return tilted[40 * x + y]; }), {40, 40}) ==
        Approx(-5).margin(1e-3));
}

TEST_CASE("motion blurs a frame over its exposure", "[simulation]") {
  Experiment experiment = experiment_from(R"(
source: {energy: 15 keV}
sample: [{shape: sphere, radius: 5 um, material: PMMA, motion: [{time: 0 s, shift: {x: -20 um}}, {time: 4 s, shift: {x: 20 um}}]}]
detector: {distance: 2 cm, pixel_size: 1 um, width: 64, height: 24, exposure: 0.8 s}
scan: {type: time_series, frames: 2, interval: 2 s}
simulation: {supersampling: 4}
)");
  CHECK(plan_of(experiment).sampling.time_steps == 16);
  const Simulated moving = simulate(backend(), experiment);
  CHECK(centroid_x(values_of(moving.truth[0].frame(0)), {64, 24}) == Approx(-16).margin(1e-3));
  Values expected(std::size_t{64} * 24);
  experiment.scan = {};
  for (int step = 0; step < 16; ++step) {
    experiment.sample = {body_at(Sphere{5.0 * um}, {(step + 0.5) * 0.5 * um, {}, {}})};
    std::ranges::transform(expected, image_of(experiment), expected.begin(),
                           [](double sum, double value) { return sum + value / 16; });
  }
  CHECK(max_difference(values_of(moving.projections.frame(1)), expected) < 1e-5);
}

TEST_CASE("voxel slices hold delta and beta, with columns along x and rows along z", "[simulation]") {
  const Experiment experiment = basic_experiment(
      {body_at(Box{{4.0 * um, 3.0 * um, 2.0 * um}}, {5.0 * um, -2.0 * um, -7.0 * um})}, cm, {20, 10});
  const SimulationPlan plan = plan_of(experiment);
  Slicer slicer(backend(), plan, plan.sampling.detector.width);
  const OpticalConstants pmma = experiment.materials[0].material.at(15.0 * keV);
  const auto box = [](double value) {
    return tabulate({20, 20}, [&](int x, int z) { return x >= 13 && x < 17 && z >= 2 && z < 4 ? value : 0; });
  };
  CHECK(relative_l2(values_of(slicer.run(2).frame(0)), box(pmma.delta)) < 1e-6);
  CHECK(relative_l2(values_of(slicer.run(4).frame(1)), box(pmma.beta / 2)) < 1e-6);
  CHECK(std::ranges::max(values_of(slicer.run(7))) == 0);
}

}  // namespace phaseline::test
