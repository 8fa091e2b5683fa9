// Noise and counts against the moments that the models predict.
#include "core/cpu/cpu_backend.hpp"
#include "core/kernels/noise.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

Experiment empty_beam(const std::string& source, const std::string& detector) {
  return experiment_from(
      concat("source: {", source, "}\nsimulation: {supersampling: 2}\nscan: {flats: 1, darks: 1}\n",
             "detector: {distance: 0 m, pixel_size: 1 um, width: 256, height: 256, ", detector, "}"));
}

/// The mean and variance are within five standard errors.
void check_moments(const Values& values, double mean, double variance) {
  const auto count = static_cast<double>(values.size());
  CHECK(mean_of(values) == Approx(mean).margin(5 * std::sqrt(variance / count)));
  CHECK(variance_of(values) == Approx(variance).epsilon(5 * std::sqrt((2 + 1 / variance) / count)));
}

double absorbed(const char* material, double micrometres, double kev) {
  return 1 - std::exp(-4 * pi * Material::named(material).at(kev * keV).beta * micrometres * kev /
                      1.239841984e-3);
}

constexpr const char* camera =
    "scintillator: {material: LuAG, thickness: 20 um, light_yield: 20, refractive_index: 2}, objective: "
    "{numerical_aperture: 1}, ";

/// Electrons for each absorbed photon of that camera, with its quantum efficiency of 0.6.
double electrons(double kev) { return 20 * kev * (1 - std::sqrt(0.75)) / 2 * 0.6; }

}  // namespace

TEST_CASE("Philox gives its published answers", "[detector]") {
  CHECK(kernels::philox({0, 0, 0, 0}, 0) ==
        kernels::PhiloxBlock{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(kernels::philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822) ==
        kernels::PhiloxBlock{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("counts follow Poisson's distribution at every mean", "[detector]") {
  const double mean = GENERATE(0.2, 3.0, 9.9, 10.0, 40.0, 1e4);
  const Values counts = image_of(empty_beam("energy: 15 keV", concat("photons: ", mean)));
  check_moments(counts, mean, mean);
  const double k = std::floor(mean);
  const double expected = 65536 * std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
  CHECK(static_cast<double>(std::ranges::count(counts, k)) ==
        Approx(expected).margin(5 * std::sqrt(expected)));
}

TEST_CASE("noise depends on the seed, the frame and the pixel, and not on threads or the device",
          "[detector]") {
  Experiment experiment = empty_beam("energy: 15 keV", "photons: 100");
  experiment.scan.projections = 3;
  experiment.numerics.precision = Precision::float64;
  const Simulated result = simulate(backend(), experiment);
  for (const int threads : {1, 3})
    CHECK(values_of(simulate(*make_cpu_backend(threads), experiment).projections) ==
          values_of(result.projections));
  const Values first = values_of(result.projections.frame(0));
  experiment.scan.flats = 4;
  CHECK(image_of(experiment) == first);
  experiment.numerics.seed = 2;
  for (const Values& other :
       {values_of(result.projections.frame(1)), values_of(result.flats), image_of(experiment)}) {
    CHECK(rms_difference(first, other) == Approx(std::sqrt(200)).epsilon(0.02));
  }
}

TEST_CASE("twice the exposure gives twice the counts", "[detector][pitfall]") {
  const std::string source =
      "energy: 15 keV, flux: 1e12 photons/s/mm2, filters: [{material: Al, thickness: 100 um}]";
  const double rate = 1e6 * (1 - absorbed("Al", 100, 15));
  check_moments(image_of(empty_beam(source, "exposure: 1 ms")), 1e-3 * rate, 1e-3 * rate);
  check_moments(image_of(empty_beam(source, "exposure: 2 ms")), 2e-3 * rate, 2e-3 * rate);
}

TEST_CASE("a photon counter has its sensor's efficiency and its threshold", "[detector]") {
  const double mean = 2000 * (absorbed("Si", 300, 15) + absorbed("Si", 300, 30));
  check_moments(
      image_of(empty_beam("spectrum: [{energy: 8 keV}, {energy: 15 keV}, {energy: 30 keV}]",
                          "photons: 6000, sensor: {material: Si, thickness: 300 um}, threshold: 10 keV")),
      mean, mean);
}

TEST_CASE("behind a scintillator the X-ray photon noise comes first and dominates",
          "[detector][pitfall][sanitize]") {
  const Simulated result = simulate(
      backend(), empty_beam("spectrum: [{energy: 12 keV}, {energy: 40 keV}]",
                            concat(camera,
                                   "photons: 1000, psf_fwhm: 0 px, exposure: 2 s, "
                                   "camera: {gain: 2, dark_level: 100, dark_current: 10, read_noise: 3}")));
  double mean = 0;
  double photon_variance = 0;
  for (const double kev : {12.0, 40.0}) {
    mean += 500 * absorbed("LuAG", 20, kev) * electrons(kev);
    photon_variance += 500 * absorbed("LuAG", 20, kev) * std::pow(electrons(kev), 2);
  }
  REQUIRE(photon_variance > 10 * mean);
  check_moments(values_of(result.projections), 2 * (mean + 20) + 100,
                4 * (photon_variance + mean + 20 + 9) + 1.0 / 12);
  check_moments(values_of(result.darks), 140, 4 * (20 + 9) + 1.0 / 12);
}

TEST_CASE("the scintillator's blur smooths the photon noise but not the electrons'", "[detector]") {
  Experiment experiment = empty_beam("energy: 20 keV", concat(camera, "photons: 1000, psf_fwhm: 3 px"));
  experiment.numerics.supersampling = 4;
  // The share of the variance that a Gaussian and then a pixel leave, along one axis.
  const double sigma = 3 / 2.354820045;
  const double left =
      std::erf(0.5 / sigma) + 2 * sigma / std::sqrt(pi) * (std::exp(-0.25 / (sigma * sigma)) - 1);
  const double mean = 1000 * absorbed("LuAG", 20, 20) * electrons(20);
  const Values image = image_of(experiment);
  CHECK(mean_of(image) == Approx(mean).epsilon(1e-3));
  CHECK(variance_of(image) == Approx(mean * electrons(20) * left * left + mean).epsilon(0.04));
  experiment.numerics.tile = 100;
  CHECK(rms_difference(image_of(experiment), image) < 0.1 * std::sqrt(mean));
}

TEST_CASE("the photon noise of neighbouring pixels is as alike as their shared light makes it",
          "[detector]") {
  const double fwhm = GENERATE(0.5, 1.0, 2.0);
  Experiment experiment =
      empty_beam("energy: 20 keV", concat(camera, "photons: 1000, psf_fwhm: {x: ", fwhm, " px, y: 0 px}"));
  const Values image = image_of(experiment);
  // The share of a photon's light at x that falls on the pixel at 0, and its overlap with that of another.
  const auto share = [&](double x) {
    const double width = std::sqrt(2.0) * fwhm / 2.354820045;
    return (std::erf((x + 0.5) / width) - std::erf((x - 0.5) / width)) / 2;
  };
  const double mean = mean_of(image);
  for (const int lag : {0, 1, 2}) {
    const double overlap = 16 * mean_of(tabulate({1600, 1}, [&](int i, int) {
                             return share(i / 100.0 - 8) * share(i / 100.0 - 8 - lag);
                           }));
    const double covariance = mean_of(tabulate({256 - lag, 256}, [&](int x, int y) {
      return (image[256 * y + x] - mean) * (image[256 * y + x + lag] - mean);
    }));
    CAPTURE(fwhm, lag);
    CHECK(covariance / (mean * electrons(20)) ==
          Approx(overlap + (lag == 0 ? 1 / electrons(20) : 0)).margin(0.015));
  }
}

TEST_CASE("counts above the range saturate, and are counted", "[detector][pitfall]") {
  const auto [keys, largest] =
      GENERATE(std::pair<std::string, double>(concat(camera, "camera: {bits: 12}"), 4095),
               std::pair<std::string, double>(concat(camera, "camera: {full_well: 3000}"), 3000),
               std::pair<std::string, double>("type: counting, bits: 8", 255));
  const Simulated result = simulate(backend(), empty_beam("energy: 20 keV", keys + ", photons: 10000"));
  CHECK(values_of(result.projections) == Values(65536, largest));
  CHECK(result.report.tally.saturated == 2 * 65536);
}

TEST_CASE("the fixed pattern is the same in flats and projections", "[detector]") {
  const Simulated result = simulate(
      backend(),
      empty_beam("energy: 20 keV", "photons: 1000, noise: false, gain_variation: 0.05, dead_pixels: 0.01"));
  Values image = values_of(result.projections);
  CHECK(image == values_of(result.flats));
  CHECK(static_cast<double>(std::erase(image, 0.0)) == Approx(655).margin(5 * std::sqrt(655)));
  check_moments(image, 1000, 2500);
}

TEST_CASE("a Gaussian beam has its width, and its brightness jitters", "[detector]") {
  Experiment experiment = empty_beam(
      "energy: 20 keV, profile: {x: 101 um, y: 0 um}, drift: {per_frame: {x: 10 um}}", "noise: false");
  const Simulated result = simulate(backend(), experiment);
  CHECK(values_of(result.flats)[178] == Approx(0.5).epsilon(1e-5));
  CHECK(values_of(result.projections)[188] == Approx(0.5).epsilon(1e-5));
  experiment.source.drift = {.intensity_jitter = 0.1};
  const Beam beam(experiment);
  check_moments(tabulate({4000, 1}, [&](int tick, int) { return 100 * beam.state(tick).brightness; }), 100,
                100);
}

}  // namespace phaseline::test
