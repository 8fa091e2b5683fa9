// Propagation against closed forms.
#include "core/operations.hpp"
#include "tests/support/experiments.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

constexpr double lambda_um = 1.239841984e-3 / 15;

Image wave_from(const reference::Wave& wave, Extent extent, Precision precision) {
  return with_real(precision, [&]<class Real>(Real) {
    return Image::from(std::vector<std::complex<Real>>(wave.begin(), wave.end()), extent);
  });
}

Image random_wave(Extent extent, Precision precision) {
  const Values parts = random_values(2 * extent.area(), -1, 1, 9);
  reference::Wave wave(extent.area());
  for (std::size_t i = 0; i < wave.size(); ++i) wave[i] = {parts[2 * i], parts[2 * i + 1]};
  return wave_from(wave, extent, precision);
}

/// The integral of exp(iπt²/2) from 0 to w, by Simpson's rule.
std::complex<double> fresnel_integral(double w) {
  constexpr int steps = 4000;
  std::complex<double> sum;
  for (int i = 0; i <= steps; ++i)
    sum += (i % steps == 0 ? 1.0 : 2.0 + 2 * (i % 2)) * std::polar(1.0, pi / 2 * std::pow(w * i / steps, 2));
  return sum * w / (3.0 * steps);
}

/// Point samples: no blur and no finer grid.
Experiment sampled_once(std::vector<Body> sample, Length distance, Extent extent, Length pixel) {
  Experiment experiment = basic_experiment(std::move(sample), distance, extent);
  experiment.detector.pixel_size = {pixel, pixel};
  experiment.detector.psf_fwhm = Lengths{};
  experiment.numerics.supersampling = 1;
  return experiment;
}

}  // namespace

TEST_CASE("a Gaussian beam spreads as its closed form says", "[optics]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  constexpr Extent extent{201, 150};
  constexpr double waist = 2;
  constexpr double z = 3e5;
  const auto field_at = [&](double distance) {
    const std::complex<double> q(1, distance * lambda_um / (pi * waist * waist));
    reference::Wave wave;
    for (const double r2 : tabulate(extent, [](int x, int y) {
           return std::pow(0.25 * (x - 100), 2) + std::pow(0.4 * (y - 75), 2);
         })) {
      wave.push_back(std::exp(-r2 / (waist * waist * q)) / q);
    }
    return wave;
  };
  const Image result = propagate(backend(), wave_from(field_at(0), extent, precision), {0.25 * um, 0.4 * um},
                                 15.0 * keV, z * um);
  CHECK(max_difference(values_of(result), reference::interleaved(field_at(z))) <
        (precision == Precision::float32 ? 5e-7 : 1e-12));
}

TEST_CASE("a knife edge gives Fresnel's pattern", "[optics]") {
  constexpr double z = 5e4;
  Experiment experiment =
      sampled_once({body_at(Box{{1000.0 * um, 1000.0 * um, 1000.0 * um}}, {-500.0 * um, {}, {}})}, z * um,
                   {64, 2}, 0.25 * um);
  experiment.materials = {{"lead", Material::named("Pb")}};
  experiment.numerics.supersampling = 8;
  const Values expected = tabulate({64, 2}, [&](int x, int /*y*/) {
    double mean = 0;
    for (int part = 0; part < 8; ++part) {
      const double w = 0.25 * (x - 32 + (part + 0.5) / 8) * std::sqrt(2 / (lambda_um * z));
      mean += std::norm(fresnel_integral(w) + std::complex(0.5, 0.5)) / 16;
    }
    return mean;
  });
  CHECK(max_difference(image_of(experiment), expected) < 1e-3);
  CHECK(std::norm(fresnel_integral(1.2172) + std::complex(0.5, 0.5)) / 2 ==
        Approx(1.3704).margin(1e-4));  // The first fringe.
}

TEST_CASE("a grating repeats at its Talbot distance, and shifts by half a period halfway there", "[optics]") {
  const auto padded = GENERATE(false, true);
  const auto image_at = [&](double talbot_distances) {
    Experiment experiment = basic_experiment({body_at(Grating{4.0 * um, 3.0 * um, 0.25})},
                                             talbot_distances * 2 * 16 / lambda_um * um, {64, 8});
    experiment.materials = {{"gold", Material::named("Au")}};
    experiment.detector.pixel_size = {0.5 * um, 0.5 * um};
    experiment.numerics = {.supersampling = 2, .padded = padded};
    return image_of(experiment);
  };
  const Values contact = image_at(0);
  const double tolerance = padded ? 1e-3 : 5e-6;
  CHECK(std::ranges::min(contact) < 0.6);
  CHECK(max_difference(image_at(1), contact) < tolerance);
  CHECK(max_difference(image_at(0.5), reference::pad(contact, {64, 8}, {64, 8}, {4, 0}, Border::periodic)) <
        tolerance);
  CHECK(max_difference(image_at(0.25), contact) > 0.2);
}

TEST_CASE("overlapping bodies attenuate by Beer and Lambert's law", "[optics]") {
  Experiment experiment = sampled_once(
      {body_at(Sphere{20.0 * um}), body_at(Box{{30.0 * um, 100.0 * um, 50.0 * um}})}, {}, {47, 30}, um);
  experiment.materials = {{"a", Material::from_constants({1e-6, 2e-8})},
                          {"b", Material::from_constants({3e-6, 5e-8})}};
  experiment.sample[1].material = 1;
  const Values expected = tabulate({47, 30}, [](int column, int row) {
    const double x = centre_of(column, 47);
    const double chord = 2 * std::sqrt(std::max(400 - x * x - std::pow(centre_of(row, 30), 2), 0.0));
    return std::exp(-4 * pi / lambda_um * (2e-8 * chord + (x >= -15 && x < 15 ? 5e-8 * 50 : 0)));
  });
  CHECK(max_difference(image_of(experiment), expected) < 2e-6);
}

TEST_CASE("propagation has no window, so it conserves intensity", "[optics][pitfall]") {
  const auto extent = GENERATE(Extent{64, 64}, Extent{75, 41});
  Experiment experiment = basic_experiment({body_at(Sphere{15.0 * um})}, 50.0 * cm, extent);
  experiment.materials = {{"phase", Material::from_constants({4e-6, 0})}};
  experiment.numerics = {.supersampling = 4, .padded = false};
  const Values image = image_of(experiment);
  CHECK(variance_of(image) > 0.01);
  CHECK(mean_of(image) == Approx(1).epsilon(1e-6));
}

TEST_CASE("propagating there and back restores the wave", "[optics]") {
  const auto precision = GENERATE(Precision::float32, Precision::float64);
  const auto kind = GENERATE(Propagator::fresnel, Propagator::angular_spectrum);
  const Image wave = random_wave({75, 41}, precision);
  const Lengths pixel{0.1 * um, 0.2 * um};
  const Image there = propagate(backend(), wave, pixel, 15.0 * keV, 30.0 * cm, kind);
  CHECK(relative_l2(values_of(there), values_of(wave)) > 1);
  CHECK(relative_l2(values_of(propagate(backend(), there, pixel, 15.0 * keV, -30.0 * cm, kind)),
                    values_of(wave)) < (precision == Precision::float32 ? 2e-6 : 1e-14));
}

TEST_CASE("the exact propagator follows its formula, in single precision as in double", "[optics][pitfall]") {
  // Soft X-rays on a fine grid, so that Fresnel's approximation is out by radians.
  constexpr Extent extent{48, 35};
  constexpr long double lambda = 1.239841984e-9L;
  const Lengths pixel{10e-3 * um, 10e-3 * um};
  const Image wave = random_wave(extent, Precision::float64);
  const Values expected = reference::interleaved(reference::multiply_spectrum(
      {wave.pixels<std::complex<double>>().begin(), wave.pixels<std::complex<double>>().end()}, extent,
      [&](double fx, double fy) {
        const long double turns =
            1e-2L / lambda * (std::sqrt(1 - lambda * lambda * (fx * fx + fy * fy) / 1e-16L) - 1);
        return std::polar(1.0, 2 * pi * static_cast<double>(turns - std::rint(turns)));
      }));
  const auto after = [&](Precision precision, Propagator kind) {
    return values_of(propagate(backend(), random_wave(extent, precision), pixel, keV, cm, kind));
  };
  CHECK(relative_l2(after(Precision::float64, Propagator::angular_spectrum), expected) < 1e-9);
  CHECK(relative_l2(after(Precision::float32, Propagator::angular_spectrum), expected) < 2e-6);
  CHECK(relative_l2(after(Precision::float64, Propagator::fresnel), expected) > 0.5);
}

TEST_CASE("transmission is exp(-(2 pi/lambda)(beta + i delta) T)", "[optics]") {
  const Image thickness = random_image({9, 5}, 0, 500, 1, Precision::float64);
  reference::Wave expected;
  for (const double t : to_doubles(thickness))
    expected.push_back(std::exp(-2 * pi / lambda_um * std::complex(3e-9, 2e-6) * t));
  CHECK(max_difference(values_of(transmit(backend(), thickness, {2e-6, 3e-9}, 15.0 * keV)),
                       reference::interleaved(expected)) < 1e-12);
}

TEST_CASE("a lens focuses at R/(2 N delta)", "[optics]") {
  const Length focal_length = 5.0 * um / (2 * 10 * 1e-6);
  const auto on_axis = [&](double share) {
    Experiment experiment = sampled_once({}, share * focal_length, {9, 9}, 0.1 * um);
    experiment.materials = {{"lens", Material::from_constants({1e-6, 0})}, {"stop", Material::named("W")}};
    experiment.optics = {body_at(Lens{5.0 * um, 44.0 * um, 10}),
                         {Aperture{{40.0 * um, 40.0 * um}, 1000.0 * um, true}, 1}};
    return image_of(experiment)[40];
  };
  // At the focus of a round pupil of radius a, the intensity is (πa²/λf)².
  const double peak = on_axis(1);
  CHECK(peak == Approx(std::pow(pi * 400 / (lambda_um * in(focal_length, um)), 2)).epsilon(0.01));
  CHECK(on_axis(0.97) < 0.9 * peak);
  CHECK(on_axis(1.03) < 0.9 * peak);
}

}  // namespace phaseline::test
