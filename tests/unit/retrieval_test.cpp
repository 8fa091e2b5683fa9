// The retrieval methods, against their formulas and against ground truth.
#include "physics/retrieval/retrieve.hpp"
#include "tests/support/experiments.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

constexpr Extent frame{75, 41};
constexpr double lambda_um = 1.239841984e-3 / 20;

Retrieval basic_retrieval() {
  return {.energy = 20.0 * keV,
          .geometries = {{10.0 * cm}},
          .pixel_size = {1.6 * um, 2.0 * um},
          .delta_beta = 300,
          .beta = 4e-9,
          .quantity = Quantity::transmission,
          .padded_size = Extent{256, 256}};
}

/// The retrieval that undoes an experiment, for its first material.
Retrieval retrieval_for(const Experiment& experiment) {
  const EffectiveBeam beam =
      effective_beam(experiment.source.filtered_spectrum(), experiment.materials[0].material);
  return {.energy = beam.energy,
          .geometries = {experiment.geometry()},
          .pixel_size = experiment.detector.pixel_size,
          .delta_beta = beam.constants.delta / beam.constants.beta,
          .beta = beam.constants.beta,
          .hardening = beam.hardening};
}

Values retrieved(const Retrieval& retrieval, const Image& image) {
  return values_of(retrieve(backend(), retrieval, image));
}

Values retrieved(const Retrieval& retrieval, const std::vector<Image>& holograms) {
  const RetrievalPlan plan(backend(), retrieval, holograms[0].extent());
  std::vector<SharedSource> sources;
  sources.reserve(holograms.size());
  for (const Image& hologram : holograms) sources.push_back(std::make_shared<MemoryFrames>(hologram));
  const Image out(holograms[0].extent(), real_type(retrieval.precision));
  MemoryFrames sink(out);
  retrieve(backend(), plan, sources, sink);
  return values_of(out);
}

Values mapped(Values values, const std::function<double(double)>& function) {
  std::ranges::transform(values, values.begin(), function);
  return values;
}

/// Weak beads, in a cone beam whose magnification falls as the sample moves away from the source.
Experiment hologram_experiment(double source_cm, Shift shift) {
  Experiment experiment =
      basic_experiment({body_at(pack_spheres({12, 0.4 * um, 1.0 * um, Box{{16.0 * um, 16.0 * um, 2.1 * um}}}),
                                {shift.x * 0.2 * um, shift.y * 0.2 * um, {}})},
                       (200 - source_cm) * cm, {160, 160});
  experiment.source.distance = source_cm * cm;
  experiment.detector.pixel_size = {40.0 * um, 40.0 * um};
  experiment.numerics.supersampling = 3;
  return experiment;
}

}  // namespace

TEST_CASE("Paganin's filter and its generalized form follow their formulas", "[retrieval]") {
  Retrieval retrieval = basic_retrieval();
  retrieval.method = GENERATE(Method::paganin, Method::generalized_paganin);
  retrieval.precision = GENERATE(Precision::float32, Precision::float64);
  const Image image = random_image(frame, 0.5, 1.2, 1);
  const auto squared = [&](double cycles, double pixel) {
    return std::pow((retrieval.method == Method::paganin ? cycles : std::sin(pi * cycles) / pi) / pixel, 2);
  };
  const Values transmission =
      reference::filter(to_doubles(image), frame, {256, 256}, Border::edge, [&](double fx, double fy) {
        return 1 / (1 + pi * lambda_um * 1e5 * 300 * (squared(fx, 1.6) + squared(fy, 2)));
      });
  const double tolerance = retrieval.precision == Precision::float32 ? 1e-6 : 1e-13;
  CHECK(relative_l2(retrieved(retrieval, image), transmission) < tolerance);
  const double mu = 4 * pi * 4e-9 / lambda_um;
  for (const auto& [quantity, scale] : {std::pair(Quantity::attenuation, 1.0),
                                        {Quantity::thickness, 1 / mu},
                                        {Quantity::phase, -2 * pi * 1.2e-6 / (lambda_um * mu)}}) {
    retrieval.quantity = quantity;
    CHECK(relative_l2(retrieved(retrieval, image), mapped(transmission, [factor = scale](double t) {
                        return -factor * std::log(t);
                      })) < tolerance);
  }
}

TEST_CASE("an empty beam gives 1, and no thickness, at every size", "[retrieval][pitfall]") {
  const auto extent = GENERATE(Extent{301, 171}, Extent{545, 37}, Extent{1, 64}, Extent{64, 1}, Extent{1, 1});
  Retrieval retrieval = basic_retrieval();
  retrieval.padded_size.reset();
  retrieval.padding = GENERATE(Border::edge, Border::reflect, Border::periodic);
  retrieval.method = GENERATE(Method::paganin, Method::ctf);
  retrieval.ctf.alpha_low = 0.1;
  CHECK(retrieved(retrieval, random_image(extent, 1, 1, 0)) == Values(extent.area(), 1));
  retrieval.quantity = Quantity::thickness;
  CHECK(retrieved(retrieval, random_image(extent, 1, 1, 0)) == Values(extent.area(), 0));
}

TEST_CASE("no padding gives the periodic result; zeros darken the border and are not the default",
          "[retrieval][pitfall]") {
  Retrieval retrieval = basic_retrieval();
  retrieval.pixel_size = {um, um};
  retrieval.padded_size.reset();
  CHECK(retrieval.padding == Border::edge);
  retrieval.padding = Border::periodic;
  const auto ripple = [](double size) {
    return tabulate(frame, [&](int x, int) { return 1 + size * std::cos(2 * pi * x / 75); });
  };
  CHECK(max_difference(retrieved(retrieval, Image::from(ripple(0.5), frame)),
                       ripple(0.5 / (1 + pi * lambda_um * 1e5 * 300 / (75 * 75)))) < 3e-7);
  retrieval.padding = Border::constant;
  CHECK(retrieved(retrieval, random_image({301, 171}, 1, 1, 0))[std::size_t{85} * 301] ==
        Approx(0.52).margin(0.02));
}

TEST_CASE("edge and mirror padding each suit a kind of object that leaves the frame",
          "[retrieval][pitfall]") {
  const auto worst_error = [](const Body& body, Border border) {
    Experiment experiment = basic_experiment({body}, 5.0 * cm, {96, 96});
    experiment.numerics.supersampling = 4;
    const Simulated result = simulate(backend(), experiment);
    Retrieval retrieval = retrieval_for(experiment);
    retrieval.padding = border;
    return rms_difference(retrieved(retrieval, result.projections), values_of(result.truth[0]));
  };
  const Body upright = body_at(Cylinder{12.0 * um});
  const Body cut = body_at(Sphere{30.0 * um}, {48.0 * um, {}, {}});
  CHECK(worst_error(upright, Border::edge) < 0.7);
  CHECK(worst_error(cut, Border::symmetric) < 1);
  CHECK(worst_error(cut, Border::edge) > 3 * worst_error(cut, Border::symmetric));
}

TEST_CASE("default padding is within 1e-4 of a far larger one", "[retrieval]") {
  Retrieval retrieval = basic_retrieval();
  retrieval.geometries = {{GENERATE(0.01, 1.0, 50.0) * cm}};
  const Image image =
      Image::from(tabulate({180, 150}, [](int x, int y) { return 0.3 + 0.003 * x + 0.002 * y; }), {180, 150});
  retrieval.padded_size = Extent{2048, 2048};
  const Values wide = retrieved(retrieval, image);
  retrieval.padded_size.reset();
  CHECK(max_difference(retrieved(retrieval, image), wide) < 1e-4);
}

TEST_CASE("a cone beam takes pixel/M and distance/M, and no more", "[retrieval][pitfall]") {
  Retrieval plane = basic_retrieval();
  plane.quantity = Quantity::thickness;
  plane.method = GENERATE(Method::paganin, Method::generalized_paganin, Method::two_material, Method::ctf);
  plane.host = Host{{5e-7, 1e-9}, random_image({1, 1}, 50, 50, 0)};
  Retrieval cone = plane;
  cone.geometries = {{50.0 * cm, 12.5 * cm}};
  cone.pixel_size = {8.0 * um, 10.0 * um};
  const Image image = random_image(frame, 0.5, 1, 2);
  CHECK(relative_l2(retrieved(cone, image), retrieved(plane, image)) < 1e-6);
}

TEST_CASE("impossible parameters are refused by value, and zero distance is plain absorption",
          "[retrieval][pitfall]") {
  const Image image = random_image(frame, 0.5, 1, 3);
  const auto with = [&](const std::function<void(Retrieval&)>& change) {
    Retrieval retrieval = basic_retrieval();
    change(retrieval);
    return retrieved(retrieval, image);
  };
  CHECK_REFUSED(with([](Retrieval& r) { r.geometries = {{-cm}}; }),
                "distance must not be negative, as -1 cm");
  CHECK_REFUSED(with([](Retrieval& r) { r.energy = {}; }), "energy must be positive, not 0 keV");
  CHECK_REFUSED(with([](Retrieval& r) { r.pixel_size.y = -um; }), "pixel size must be positive, not -1 um");
  CHECK_REFUSED(with([](Retrieval& r) { r.delta_beta = -5; }), "delta/beta must be positive, not -5");
  CHECK_REFUSED(with([](Retrieval& r) { r.padded_size = Extent{70, 70}; }), "smaller than the frame");
  CHECK_REFUSED(with([](Retrieval& r) { r.region = Region{{70, 0}, {10, 10}}; }), "does not lie within");
  CHECK(max_difference(with([](Retrieval& r) { r.geometries = {{0.0 * cm}}; }), to_doubles(image)) < 5e-7);
}

TEST_CASE("an unsharp mask follows both its forms, before the logarithm", "[retrieval][sanitize]") {
  Retrieval retrieval = basic_retrieval();
  retrieval.geometries = {{0.1 * cm}};
  const Image image = random_image(frame, 0.5, 1, 4);
  const Values plain = retrieved(retrieval, image);
  const Values blurred = reference::blur(plain, frame, 1.5, 1.5, 6, Border::symmetric);
  const auto form = GENERATE(Unsharp::Form::gaussian, Unsharp::Form::imagej);
  Values expected(plain.size());
  for (std::size_t i = 0; i < plain.size(); ++i) {
    expected[i] = -std::log(form == Unsharp::Form::gaussian ? 1.6 * plain[i] - 0.6 * blurred[i]
                                                            : (plain[i] - 0.6 * blurred[i]) / 0.4);
  }
  retrieval.unsharp = Unsharp{1.5, 0.6, form};
  retrieval.quantity = Quantity::attenuation;
  retrieval.region = Region{{5, 2}, {60, 30}};
  CHECK(max_difference(retrieved(retrieval, image), reference::crop(expected, frame, *retrieval.region)) <
        1e-6);
}

TEST_CASE("CTF follows its formula, for each quantity", "[retrieval]") {
  Retrieval retrieval = basic_retrieval();
  retrieval.method = Method::ctf;
  retrieval.pixel_size = {0.3 * um, 0.3 * um};
  retrieval.padding = Border::reflect;
  retrieval.ctf = {1e-3, 0.1, true};
  retrieval.psf_fwhm = {0.6 * um, 0.3 * um};
  const Image image = random_image(frame, 1, 1.2, 5);
  const double mean = mean_of(
      reference::pad(to_doubles(image), frame, {256, 256}, centred(frame, {256, 256}), Border::reflect));
  const double lambda_z = lambda_um * 1e5;
  const double cutoff = 0.3 / std::sqrt(2 * lambda_z) + 1.0 / 256;
  const Values phase = reference::filter(
      mapped(to_doubles(image), [&](double v) { return v / mean - 1; }), frame, {256, 256}, Border::reflect,
      [&](double fx, double fy) {
        const double chi = pi * lambda_z * (fx * fx + fy * fy) / 0.09;
        const double s = (std::sin(chi) + std::cos(chi) / 300) *
                         std::exp(-2 * std::pow(pi / 2.354820045, 2) * (4 * fx * fx + fy * fy));
        const double r = std::erfc((std::hypot(fx, fy) - cutoff) / 0.01) / std::erfc(-cutoff / 0.01);
        return s / (2 * s * s + 1e-3 * r + 0.1 * (1 - r));
      });
  retrieval.quantity = Quantity::phase;
  CHECK(max_difference(retrieved(retrieval, image), phase) < 2e-6);
  retrieval.quantity = Quantity::transmission;
  CHECK(max_difference(retrieved(retrieval, image),
                       mapped(phase, [](double p) { return std::exp(2 * p / 300); })) < 2e-7);
}

TEST_CASE("CTF rescales and aligns holograms from several distances, and beats one distance",
          "[retrieval][sanitize]") {
  const std::array sources{1.0, 1.15, 1.4};
  const std::array<Shift, 3> shifts{{{0, 0}, {3.3, -1.6}, {-0.45, 2.25}}};
  const Simulated nearest = simulate(backend(), hologram_experiment(sources[0], {}));
  Retrieval retrieval = retrieval_for(hologram_experiment(sources[0], {}));
  retrieval.method = Method::ctf;
  retrieval.ctf.alpha_high = 0.01;
  retrieval.psf_fwhm = retrieval.pixel_size;
  retrieval.padded_size = Extent{640, 640};
  const Values truth = values_of(nearest.truth[0]);
  // The mean of a pure phase object is lost.
  const auto error_of = [&](Values result) {
    std::ranges::transform(result, truth, result.begin(), std::minus<>());
    return std::sqrt(variance_of(result));
  };
  const double single = error_of(retrieved(retrieval, nearest.projections));

  std::vector<Image> holograms;
  const Image stack({160, 160}, PixelType::float32, 3);
  retrieval.geometries.clear();
  for (int i = 0; i < 3; ++i) {
    const Experiment experiment = hologram_experiment(sources[i], shifts[i]);
    holograms.push_back(simulate(backend(), experiment).projections);
    MemoryFrames(stack).write(i, holograms.back());
    retrieval.geometries.push_back(experiment.geometry());
  }
  Registration registration(backend(), retrieval.geometries, {160, 160}, retrieval.precision,
                            RetrievalPlan(backend(), retrieval, Extent{160, 160}).prepared.needs.alignment);
  const std::vector<Shift> found =
      registration.run(upload(backend(), stack), backend().allocate({160, 160}, PixelType::float32, 3));
  for (int i = 0; i < 3; ++i) CHECK(std::hypot(found[i].x - shifts[i].x, found[i].y - shifts[i].y) < 0.05);
  const double several = error_of(retrieved(retrieval, holograms));
  retrieval.ctf.align = false;
  CAPTURE(single, several);
  CHECK(several < single);
  CHECK(error_of(retrieved(retrieval, holograms)) > 2 * several);
}

TEST_CASE("two-material retrieval beats Paganin on an inclusion", "[retrieval]") {
  const Experiment experiment = experiment_from(R"(
source: {energy: 20 keV}
sample:
  - {name: host, shape: box, size: [1 mm, 1 mm, 200 um], material: PMMA}
  - {shape: sphere, radius: 25 um, material: Al, inside: host}
detector: {distance: 5 cm, pixel_size: 1 um, width: 96, height: 96}
simulation: {supersampling: 4}
)");
  const Simulated result = simulate(backend(), experiment);
  const OpticalConstants aluminium = Material::named("Al").at(20.0 * keV);
  const OpticalConstants pmma = Material::named("PMMA").at(20.0 * keV);
  Retrieval retrieval = retrieval_for(experiment);
  retrieval.delta_beta = aluminium.delta / aluminium.beta;
  retrieval.beta = aluminium.beta;
  // Paganin's error is counted without the host's own thickness, which it would get wrong too.
  Values paganin = retrieved(retrieval, result.projections);
  paganin = mapped(paganin, [level = paganin[0]](double t) { return t - level; });
  retrieval.method = Method::two_material;
  retrieval.host =
      Host{pmma, GENERATE(random_image({1, 1}, 200, 200, 0), random_image({96, 96}, 200, 200, 0))};
  const double error = rms_difference(retrieved(retrieval, result.projections), values_of(result.truth[1]));
  const double plain_error = rms_difference(paganin, values_of(result.truth[1]));
  CAPTURE(error, plain_error);
  CHECK(error < 0.7);
  CHECK(error < plain_error / 4);
}

TEST_CASE("polychromatic retrieval beats Paganin at the mean energy", "[retrieval][sanitize]") {
  const Experiment experiment = experiment_from(R"(
source: {spectrum: [{energy: 12 keV}, {energy: 16 keV}, {energy: 22 keV}, {energy: 30 keV}]}
sample: [{shape: sphere, radius: 200 um, material: Al}]
detector: {distance: 10 cm, pixel_size: 4 um, width: 128, height: 128}
simulation: {supersampling: 8}
)");
  const Simulated result = simulate(backend(), experiment);
  Retrieval retrieval = retrieval_for(experiment);
  const double error = rms_difference(retrieved(retrieval, result.projections), values_of(result.truth[0]));
  retrieval.hardening.clear();
  const double unhardened =
      rms_difference(retrieved(retrieval, result.projections), values_of(result.truth[0]));
  const OpticalConstants at_mean = Material::named("Al").at(20.0 * keV);
  retrieval.delta_beta = at_mean.delta / at_mean.beta;
  retrieval.beta = at_mean.beta;
  const double plain_error =
      rms_difference(retrieved(retrieval, result.projections), values_of(result.truth[0]));
  CAPTURE(error, unhardened, plain_error);
  CHECK(error < 4);
  CHECK(error < unhardened / 5);
  CHECK(error < plain_error / 5);
}

TEST_CASE("a Fresnel number outside a method's range names the method that fits", "[retrieval]") {
  Retrieval retrieval = basic_retrieval();
  CHECK(advice_on(retrieval).empty());
  retrieval.pixel_size = {0.1 * um, 0.1 * um};
  CHECK_CONTAINS(join(advice_on(retrieval), ""), "ctf fits");
  retrieval.method = Method::ctf;
  CHECK(advice_on(retrieval).empty());
  retrieval.pixel_size = {10.0 * um, 10.0 * um};
  CHECK_CONTAINS(join(advice_on(retrieval), ""), "paganin fits");
}

}  // namespace phaseline::test
