// A grating's orders against sums over its pattern, and the differential methods from C++.
#include "physics/simulation/gratings/gratings.hpp"

#include "core/operations.hpp"
#include "physics/retrieval/differential/separable_filter.hpp"
#include "physics/retrieval/retrieve.hpp"
#include "tests/support/experiments.hpp"

namespace phaseline::test {
namespace {

TEST_CASE("a grating's coefficients are those of its sheared pattern", "[gratings]") {
  const GratingPattern pattern = GENERATE(GratingPattern::lines, GratingPattern::mesh,
                                          GratingPattern::pillars, GratingPattern::checkerboard);
  const RegularGrating grating{
      .shape = {.period = units::m, .thickness = units::um, .duty_cycle = 0.35, .pattern = pattern},
      .bars = Material::from_constants({}),
      .frequencies = {{{1, 0}, {0, 1}}},
      .origin = {0.1, 0.25}};
  const RegularGrating::Transmissions through{{{0.3, 0.4}, {0.9, -0.1}}};
  const auto wave = [&](double x, double y) {
    return through[kernels::is_covered(pattern, kernels::in_bar(x - 0.1, 0.35),
                                       kernels::in_bar(y - 0.25, 0.35))
                       ? 0
                       : 1];
  };
  constexpr int points = 200;
  for (const PlaneVector shear : {PlaneVector{0, 0}, {0.2, -0.9}, {-1.3, 2.5}}) {
    for (const Order order : {Order{0, 0}, {1, 0}, {-2, 1}, {3, -1}}) {
      std::complex<double> sum;
      for (int row = 0; row < points; ++row) {
        for (int column = 0; column < points; ++column) {
          const double x = (column + 0.5) / points;
          const double y = (row + 0.5) / points;
          sum += wave(x + shear[0] / 2, y + shear[1] / 2) *
                 std::conj(wave(x - shear[0] / 2, y - shear[1] / 2)) *
                 std::polar(1.0 / (points * points), -2 * pi * (order[0] * x + order[1] * y));
        }
      }
      CHECK(std::abs(grating.coefficient(through, order, shear) - sum) < 1e-4);
    }
  }
}

TEST_CASE("a separable filter mirrors its frames, whatever their size", "[gratings][sanitize]") {
  const Extent extent = GENERATE(Extent{5, 3}, Extent{21, 21}, Extent{70, 33});
  const int reach = GENERATE(3, 4, 5);
  const Values taps = random_values(2 * reach + 1, 0, 1, 2);
  const Image in = random_image(extent, 0, 1, 3);
  const Values pixels = values_of(in);
  const Values expected = tabulate(extent, [&](int x, int y) {
    double sum = 0;
    for (int j = -reach; j <= reach; ++j) {
      for (int i = -reach; i <= reach; ++i) {
        sum += taps[reach + i] * taps[reach + j] *
               pixels[extent.index(kernels::source_index(Border::symmetric, x + i, extent.width),
                                   kernels::source_index(Border::symmetric, y + j, extent.height))];
      }
    }
    return sum;
  });
  const Image out = backend().allocate(extent, in.type(), 1);
  const SeparableFilter filter(backend(), taps, in);
  const Image resident = upload(backend(), in);
  filter.run(resident, out);
  CHECK(relative_l2(values_of(out), expected) < 1e-6);
}

TEST_CASE("each differential method finds a shifted pattern", "[gratings][sanitize]") {
  const Method method =
      GENERATE(Method::stepping, Method::edge_illumination, Method::speckle, Method::single_grid);
  const int steps = method == Method::single_grid ? 1 : 8;
  constexpr Extent extent{70, 45};
  constexpr double period_px = 7;
  constexpr double shift_px = 0.4;
  // The analyser is stepped towards +x, and a mask too, which moves the curve the other way.
  const double direction = method == Method::edge_illumination ? -1 : 1;
  const auto stack = [&](double shift, double light) {
    const Values values = tabulate({extent.width, extent.height * steps}, [&](int x, int row) {
      const int step = row / extent.height;
      return light * (1 + 0.4 * std::cos(2 * pi * ((x - shift) / period_px + direction * step / steps)));
    });
    return std::make_shared<MemoryFrames>(from_doubles(values, extent, Precision::float32));
  };
  Retrieval retrieval{.method = method,
                      .energy = 20.0 * units::keV,
                      .geometries = {{units::m}},
                      .pixel_size = {units::um, units::um},
                      .quantity = Quantity::refraction_x};
  if (method == Method::stepping || method == Method::edge_illumination)
    retrieval.pattern.period = period_px * units::um;
  const Scan scan{stack(shift_px, 700), {{stack(0, 1000)}}};
  const Image result(extent, PixelType::float32);
  MemoryFrames sink(result);
  retrieve(backend(), RetrievalPlan(backend(), retrieval, {scan}), {scan.projections}, sink);
  CAPTURE(name_of(method));
  const Values inner = values_of(crop(backend(), result, {{20, 15}, {30, 15}}));
  CHECK(max_difference(inner, Values(inner.size(), shift_px)) < 0.01 * shift_px);
}

}  // namespace
}  // namespace phaseline::test
