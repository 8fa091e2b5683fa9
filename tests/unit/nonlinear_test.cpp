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

TEST_CASE("the nonlinear method halves Paganin's error on spheres in the near field", "[nonlinear]") {
  const auto [radius, distance] = GENERATE(std::pair(40, 5), std::pair(40, 2), std::pair(15, 10));
  const Experiment experiment = sphere(radius, distance);
  const Simulated images = simulate(backend(), experiment);
  const Result refined = retrieved(images, nonlinear_for(experiment));
  CHECK(refined.tally.unrefined == 0);
  CHECK(refined.error < 0.5 * by_paganin(images, nonlinear_for(experiment)).error);
}

TEST_CASE("the nonlinear method beats Paganin's with noise or far away", "[nonlinear]") {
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
  const Result refined = retrieved(images, retrieval);
  CHECK(refined.tally.unrefined == 0);
  CHECK(refined.error < paganin);
  if (photons != 1000) return;
  retrieval.nonlinear.non_negative = true;
  const Result bounded = retrieved(images, retrieval);
  CHECK(bounded.tally.unrefined == 0);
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
