#include <numeric>

#include "physics/retrieval/fresnel_fit.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

Retrieval nonlinear_for(const Experiment& experiment) {
  const OpticalConstants pmma = experiment.materials[0].material.at(15.0 * keV);
  return {.method = Method::nonlinear,
          .energy = 15.0 * keV,
          .geometries = {experiment.geometry()},
          .pixel_size = {um, um},
          .delta_beta = pmma.delta / pmma.beta,
          .beta = pmma.beta,
          .psf_fwhm = {um, um}};
}

struct Result {
  Values thickness;
  double error;
  kernels::Tally tally;
};

Result retrieved(const Simulated& images, const Retrieval& retrieval) {
  Scan scan{std::make_shared<MemoryFrames>(images.projections)};
  if (!images.flats.empty()) scan.flats = {{std::make_shared<MemoryFrames>(images.flats)}};
  const Image out(images.projections.extent(), PixelType::float32);
  MemoryFrames sink(out);
  const RetrievalReport report =
      retrieve(backend(), RetrievalPlan(backend(), retrieval, {scan}), {scan.projections}, sink);
  return {values_of(out), rms_difference(values_of(out), values_of(images.truth[0])), report.tally};
}

Result by_paganin(const Simulated& images, Retrieval retrieval) {
  retrieval.method = Method::paganin;
  return retrieved(images, retrieval);
}

Experiment sphere(double radius_um, double distance_cm) {
  return basic_experiment({body_at(Sphere{radius_um * um})}, distance_cm * cm, {150, 141});
}

}  // namespace

TEST_CASE("the fit's gradient is that of finite differences", "[nonlinear][sanitize]") {
  const Border border = GENERATE(Border::edge, Border::periodic);
  constexpr Extent frame{13, 10};
  const Retrieval retrieval{.method = Method::nonlinear,
                            .energy = 15.0 * keV,
                            .geometries = {{3.0 * cm}},
                            .pixel_size = {um, 1.3 * um},
                            .delta_beta = 20,
                            .padding = border,
                            .psf_fwhm = {um, 2.0 * um},
                            .precision = Precision::float64};
  const auto random = [](Extent extent, double low, double high, unsigned seed) {
    return upload(backend(), random_image(extent, low, high, seed, Precision::float64));
  };
  FresnelFit fit(backend(), retrieval, frame);
  fit.set_frame(random(frame, 0.7, 1.2, 1), random(frame, 0, 0.1, 2), {0.01, 0.02, 0.1, 0.3});
  const Extent grid = fit.start().extent();
  const Values delay = values_of(random(grid, -0.5, 1, 3));
  const Image gradient = random(grid, 0, 1, 4);
  const auto objective = [&](const Values& direction, double step) {
    Values moved = delay;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
    return fit.evaluate(upload(backend(), Image::from(moved, grid)), gradient);
  };
  objective(delay, 0);
  const Values analytic = values_of(gradient);
  for (unsigned seed = 5; seed < 9; ++seed) {
    const Values direction = random_values(delay.size(), -1, 1, seed);
    constexpr double step = 1e-6;
    CHECK((objective(direction, step) - objective(direction, -step)) / (2 * step) ==
          Approx(std::inner_product(analytic.begin(), analytic.end(), direction.begin(), 0.0)).epsilon(1e-5));
  }
}

TEST_CASE("the nonlinear method halves Paganin's error on spheres in the near field", "[nonlinear]") {
  const auto [radius, distance] = GENERATE(std::pair(40, 5), std::pair(40, 2), std::pair(15, 10));
  const Experiment experiment = sphere(radius, distance);
  const Simulated images = simulate(backend(), experiment);
  const Result refined = retrieved(images, nonlinear_for(experiment));
  CHECK(refined.tally.unrefined == 0);
  CHECK(refined.error < 0.5 * by_paganin(images, nonlinear_for(experiment)).error);
}

TEST_CASE("the nonlinear method is no worse than Paganin's with noise or far away", "[nonlinear]") {
  const auto [photons, distance] = GENERATE(std::pair(1000, 5), std::pair(10000, 5), std::pair(0, 30),
                                            std::pair(0, 100), std::pair(10000, 30));
  Experiment experiment = sphere(40, distance);
  if (distance == 100) experiment.detector.extent = {256, 256};  // So that all its fringes are in the frame.
  if (photons > 0) {
    experiment.detector.photons = photons;
    experiment.scan.flats = 20;
  }
  const Simulated images = simulate(backend(), experiment);
  Retrieval retrieval = nonlinear_for(experiment);
  const double paganin = by_paganin(images, retrieval).error;
  CHECK(retrieved(images, retrieval).error <= paganin);
  if (photons != 1000) return;
  retrieval.nonlinear.non_negative = true;
  const Result bounded = retrieved(images, retrieval);
  CHECK(std::ranges::min(bounded.thickness) >= 0);
  CHECK(bounded.error < paganin);
}

TEST_CASE("a fit that runs away gives Paganin's result, and says so", "[nonlinear]") {
  const Experiment experiment = sphere(40, 5);
  const Simulated images = simulate(backend(), experiment);
  Retrieval retrieval = nonlinear_for(experiment);
  retrieval.psf_fwhm = {3.0 * um, 3.0 * um};  // No object gives so sharp an image through this blur.
  const Result guarded = retrieved(images, retrieval);
  CHECK(guarded.tally.unrefined == 1);
  CHECK_CONTAINS(advice_on(guarded.tally).at(0), "ran away");
  CHECK(max_difference(guarded.thickness, by_paganin(images, retrieval).thickness) < 1e-3);
}

}  // namespace phaseline::test
