#include "core/cpu/cpu_backend.hpp"
#include "physics/tomography/reconstruct.hpp"
#include "tests/support/support.hpp"

namespace phaseline::test {
namespace {

const Retrieval no_retrieval{.method = Method::none,
                             .energy = 20.0 * units::keV,
                             .geometries = {{0.1 * units::m}},
                             .pixel_size = {units::cm, units::cm},
                             .delta_beta = 1,
                             .padding = Border::periodic};

/// A Gaussian rod with a peak of 0.05 for each pixel and σ = 3, at (5, -8) from the axis.
Image scan_of_rod(Extent detector, const Tomography& tomography, double axis) {
  Values values;
  for (const double angle : tomography.angles_deg) {
    const double middle = axis + 5 * std::cos(angle * pi / 180) - 8 * std::sin(angle * pi / 180);
    const auto transmission = [middle](int x, int /*y*/) {
      return std::exp(-0.05 * 3 * std::sqrt(2 * pi) * std::exp(-std::pow(x - middle, 2) / 18));
    };
    std::ranges::copy(tabulate(detector, transmission), std::back_inserter(values));
  }
  return from_doubles(values, detector, Precision::float32);
}

Tomography full_turn(int count) {
  Tomography tomography;
  for (int i = 0; i < count; ++i) tomography.angles_deg.push_back(360.0 * i / count);
  return tomography;
}

}  // namespace

TEST_CASE("A rod comes back where it stands, by either method", "[tomography][sanitize]") {
  Tomography tomography = full_turn(81);
  tomography.direct = GENERATE(false, true);
  tomography.size = 41;
  const Image slices =
      reconstruct(backend(), no_retrieval, tomography, scan_of_rod({50, 7}, tomography, 24.2));
  const Values rod = tabulate({41, 41}, [](int x, int y) {
    return 0.05 * std::exp(-(std::pow(x - 25, 2) + std::pow(y - 28, 2)) / 18);
  });
  REQUIRE(slices.frames() == 7);
  for (const int row : {0, 6}) CHECK(max_difference(values_of(slices.frame(row)), rod) < 2e-4);
}

TEST_CASE("Every stage of a reconstruction gives the same on the CPU", "[tomography][sanitize]") {
  Tomography tomography = full_turn(24);
  tomography.axis_px = 24.2;
  tomography.size = 33;
  tomography.remove_stripes = true;
  tomography.flipped_left_right = tomography.flipped_up_down = true;
  tomography.axis_tilt = 1.0 * units::deg;
  Retrieval retrieval = no_retrieval;
  Extent detector{50, 5};
  SECTION("in a tilted cone") {
    retrieval.geometries = {{1.0 * units::m, 1.0 * units::m}};
    tomography.tilt = 10.0 * units::deg;
  }
  SECTION("with rows too long for one transform") { detector.width = 1300; }
  const Image frames = scan_of_rod(detector, tomography, 24.2);
  for (int i = 0; i < frames.frames(); ++i) frames.frame(i).row<float>(2)[27] = 0.5;
  Reconstructor reconstructor(backend(), retrieval, tomography, {{std::make_shared<MemoryFrames>(frames)}});
  const Image levels({33, 33}, PixelType::uint16, detector.height);
  MemoryFrames sink(levels);
  CHECK(reconstructor.run(sink, {PixelType::uint16, {-0.5F, 0.5F}}).tally.saturated == 0);
  Values values = values_of(levels);
  for (double& value : values) value = value / 65535 - 0.5;
  CHECK(max_difference(values, values_of(reconstruct(*make_cpu_backend(1), retrieval, tomography, frames))) <
        1e-4);
}

TEST_CASE("Each ray counts once in all, whatever the angles", "[tomography]") {
  ScanGeometry geometry{.detector = {64, 1}, .axis = 31.5, .beam_column = 31.5};
  const double range = GENERATE(200, 230, 300, 360) * pi / 180;
  geometry.divergence = GENERATE(0.0, 1 / 200.0);
  for (int i = 0; i < 500; ++i) geometry.angles.push_back(1 - range * i / 500);
  const std::vector<float> weights = ray_weights(geometry);
  for (const int x : {0, 20, 31}) {
    double sum = 0;
    for (int i = 0; i < 500; ++i) sum += weights[i * 64 + x] + weights[i * 64 + 63 - x];
    CHECK(sum == Approx(2 * pi).epsilon(1e-4));
  }
}

TEST_CASE("One call refuses a scan whose axis it cannot find", "[tomography]") {
  const Image blank = random_image({40, 4}, 0.99, 1.01, 1, Precision::float32, 60);
  CHECK(refusal([&] {
          reconstruct(backend(), no_retrieval, full_turn(60), blank);
        }).starts_with("the axis cannot be found"));
}

TEST_CASE("One call refuses a cone that turns the other way", "[tomography]") {
  Retrieval cone = no_retrieval;
  cone.geometries = {{0.5 * units::m, 0.5 * units::m}};
  Tomography tomography = full_turn(120);
  // A rod at (15, -12), in pixels at the axis, from which the source is 100 away.
  Values values;
  for (double& angle : tomography.angles_deg) {
    const double c = std::cos(angle * pi / 180);
    const double s = std::sin(angle * pi / 180);
    const double middle = 31.5 + (15 * c - 12 * s) / (1 + (-15 * s - 12 * c) / 100);
    const auto transmission = [middle](int x, int /*y*/) {
      return 1 - 0.3 * std::exp(-std::pow(x - middle, 2) / 8);
    };
    std::ranges::copy(tabulate({64, 2}, transmission), std::back_inserter(values));
    angle = -angle;
  }
  const Image frames = from_doubles(values, {64, 2}, Precision::float32);
  CHECK(refusal([&] { reconstruct(backend(), cone, tomography, frames); }).find("the other way") !=
        std::string::npos);
}

}  // namespace phaseline::test
