// tests/python/test_filters.py compares every step with SciPy. These reach what it cannot without a GPU.
#include "core/filters/chain.hpp"
#include "core/filters/strip_kernels.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

template <int Radius>
void check_strips(Extent extent, Border border) {
  const Image in = random_image(extent, 0, 1, Radius);
  const Image out(extent, PixelType::float32);
  kernels::StripBlur<Radius> blur{in.data<float>(), out.data<float>(), extent, 8, border, {}, {}};
  for (auto [taps, sigma] : {std::pair(&blur.along_x, 1.5), std::pair(&blur.along_y, 2.5)}) {
    const Values weights = sampled_gaussian(sigma, Radius);
    for (int i = 0; i < blur.taps; ++i)
      (*taps)[i] = static_cast<float>(weights[i] / mean_of(weights) / blur.taps);
  }
  for (int strip = 0; strip * blur.strip_height < extent.height; ++strip) {
    for (int quad = 0; quad < extent.width / 4; ++quad) blur(quad, strip, 0);
  }
  CHECK(max_difference(values_of(out), reference::blur(values_of(in), extent, 1.5, 2.5, Radius, border)) <
        1e-6);
}

}  // namespace

TEST_CASE("the GPU's Gaussian in strips is right on the host too", "[filters]") {
  const Border border = GENERATE(Border::edge, Border::reflect, Border::periodic);
  for (const Extent extent : {Extent{4, 3}, Extent{44, 43}}) {
    check_strips<1>(extent, border);
    check_strips<4>(extent, border);
    check_strips<7>(extent, border);
  }
}

TEST_CASE("running sums are exact across the blocks that they are made in", "[filters][sanitize]") {
  constexpr Extent extent{301, 263};
  Values values = random_values(extent.area(), 0, 100, 1);
  for (double& value : values) value = std::floor(value);
  const Image table = upload(backend(), Image::from(values, extent));
  backend().accumulate(table);
  Values columns(extent.width);
  Values expected;
  for (int y = 0; y < extent.height; ++y) {
    double sum = 0;
    for (int x = 0; x < extent.width; ++x)
      expected.push_back(sum += columns[x] += values[extent.index(x, y)]);
  }
  CHECK(max_difference(values_of(table), expected) == 0);
}

TEST_CASE("a chain of steps keeps a level image level", "[filters][sanitize]") {
  const Image level = Image::from(std::vector<std::uint16_t>(std::size_t{2} * 200 * 131, 7), {200, 131});
  const Image result =
      filter(backend(), level,
             {steps::Gaussian{1.5, 1.5}, steps::Gaussian{40, 40}, steps::Median{}, steps::Box{12},
              steps::Convolve{steps::named_kernel("sharpen")}, steps::Butterworth{}, steps::Rescale{{}, 0.7},
              steps::Flip{true, true}, steps::MaxPool{}, steps::Pad{{}, 3}, steps::Bin{}});
  REQUIRE(result.extent() == Extent{38, 26});
  CHECK(max_difference(values_of(result), Values(result.size(), 7)) < 1e-4);
  CHECK(mean_of(values_of(filter(backend(), level, {steps::Adaptive{1000, 9}}))) == Approx(7).epsilon(1e-6));
  CHECK_REFUSED(filter(backend(), level, {steps::Median{{4, 4}}}), "median: the size must be odd");
}

}  // namespace phaseline::test
