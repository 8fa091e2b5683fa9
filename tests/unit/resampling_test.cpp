#include "core/resampling.hpp"

#include <numeric>

#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

Values resampled(const Values& image, const LineMap& along_x, const LineMap& along_y) {
  const Extent extent{static_cast<int>(along_x.rows.size()), static_cast<int>(along_y.rows.size())};
  const Image out = backend().allocate(extent, PixelType::float64, 1);
  const Image in = upload(backend(), Image::from(image, {along_x.inputs, along_y.inputs}));
  const Resampler resampler(backend(), along_x, along_y, Precision::float64);
  resampler.run(in, out);
  return values_of(out);
}

}  // namespace

TEST_CASE("interpolation keeps a cubic", "[resampling][sanitize]") {
  const Positions across{17, 45, 0.2, 0.35};
  const Positions down{23, 9, 1.5, 2.3};
  const auto cubic = [](double x, double y) { return std::pow(x - 5, 3) * (y + 1) - x * std::pow(y, 3); };
  const Values expected = tabulate({45, 9}, [&](int x, int y) { return cubic(across.at(x), down.at(y)); });
  CHECK(relative_l2(resampled(tabulate({17, 23}, cubic), interpolation(across), interpolation(down)),
                    expected) < 1e-12);
}

TEST_CASE("averaging over whole inputs is a block mean", "[resampling][sanitize]") {
  constexpr Extent extent{36, 50};
  const Values image = random_values(extent.area(), 0, 1, 1);
  CHECK(max_difference(
            resampled(image, averaging(Positions::spanning(36, 12)), averaging(Positions::spanning(50, 25))),
            reference::block_mean(image, extent, {3, 2})) < 1e-12);
}

TEST_CASE("detection weakens a wave as the blur and the pixel do", "[resampling]") {
  const double sigma = GENERATE(0.0, 0.4, 1.5);
  const Positions pixels{80, 30, 7.3, GENERATE(1.0, 1.4, 2.0)};
  constexpr double frequency = 0.15;
  const auto wave = [](double x) { return std::cos(2 * pi * frequency * x + 1); };
  // The samples are means over their own width already.
  const auto mean_over = [](double width) {
    return std::sin(pi * frequency * width) / (pi * frequency * width);
  };
  const double gain =
      std::exp(-2 * std::pow(pi * sigma * frequency, 2)) * mean_over(pixels.spacing) / mean_over(1);
  const Values found = resampled(tabulate({80, 1}, [&](int x, int /*y*/) { return wave(x); }),
                                 detection(pixels, sigma, Border::periodic), averaging({1, 1}));
  CAPTURE(sigma, pixels.spacing);
  CHECK(max_difference(
            found, tabulate({30, 1}, [&](int x, int /*y*/) { return gain * wave(pixels.at(x)); })) < 0.01);
}

TEST_CASE("a transposed map is the adjoint", "[resampling]") {
  const LineMap across = detection({40, 19, 0.4, 2.1}, 1.2, Border::periodic);
  const LineMap down = interpolation(Positions::spanning(11, 27));
  const Values image = random_values(Extent{40, 11}.area(), -1, 1, 1);
  const Values weights = random_values(Extent{19, 27}.area(), -1, 1, 2);
  const Values there = resampled(image, across, down);
  const Values back = resampled(weights, across.transposed(), down.transposed());
  CHECK(std::inner_product(there.begin(), there.end(), weights.begin(), 0.0) ==
        Approx(std::inner_product(back.begin(), back.end(), image.begin(), 0.0)).epsilon(1e-12));
}

}  // namespace phaseline::test
