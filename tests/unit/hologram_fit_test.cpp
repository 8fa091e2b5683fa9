// The parts of the fit. tests/python/test_holography.py tries the whole on holograms of another simulator.
#include "physics/retrieval/fit/hologram_fit.hpp"

#include <numeric>

#include "physics/retrieval/background.hpp"
#include "physics/retrieval/fit/grids.hpp"
#include "tests/support/support.hpp"

namespace phaseline::test {
namespace {

Image random_on_backend(Extent extent, double low, double high, unsigned seed, int frames = 1) {
  return upload(backend(), random_image(extent, low, high, seed, Precision::float64, frames));
}

/// Σ 100 (x₂ᵢ₊₁ - x₂ᵢ²)² + (1 - x₂ᵢ)², which is least where all are 1 (Rosenbrock, Comput. J. 3, 175, 1960).
class Valleys final : public Objective {
 public:
  std::function<double()> evaluate(const Image& image, const Image& gradient) override {
    const Values x = values_of(image);
    Values slopes(x.size());
    double value = 0;
    for (std::size_t i = 0; i < x.size(); i += 2) {
      const double height = x[i + 1] - x[i] * x[i];
      value += 100 * height * height + std::pow(1 - x[i], 2);
      slopes[i] = -400 * height * x[i] - 2 * (1 - x[i]);
      slopes[i + 1] = 200 * height;
    }
    backend().copy(Image::from(slopes, image.extent()), gradient);
    backend().wait();
    return [value] { return value; };
  }
  void precondition(const Image& in, const Image& out) override { backend().copy(in, out); }
};

}  // namespace

TEST_CASE("the fit's gradient is that of finite differences", "[nonlinear][sanitize]") {
  constexpr Extent size{14, 10};
  const bool is_cone = GENERATE(false, true);
  const double step = GENERATE(0.5, 1.0, 2.0);
  Retrieval retrieval{.method = Method::nonlinear,
                      .energy = 15.0 * units::keV,
                      .geometries = {{3.0 * units::cm}},
                      .pixel_size = {units::um, 1.3 * units::um},
                      .delta_beta = 20,
                      .precision = Precision::float64};
  if (is_cone) {
    retrieval.geometries = {{5.0 * units::cm, 4.0 * units::cm}, {4.0 * units::cm, 5.0 * units::cm}};
    retrieval.psf_fwhm = {units::um, 2.0 * units::um};
    retrieval.hardening = {{0.4, 1.5, 0.8, 1.4}, {0.6, 0.7, 1.15, 0.75}};
    retrieval.nonlinear.free_absorption = true;
  }
  const HologramSetup setup(retrieval, size);
  const Observer nobody;
  HologramFit fit(backend(), setup, holographic_grid(setup, step, !is_cone && step == 2), nobody);
  const Extent grid = fit.grid().extent;
  const Image holograms = random_on_backend(size, 0.7, 1.2, 1, setup.count());
  fit.set_holograms(holograms, std::vector<Deviation>(setup.count(), {.shift = {0.7, -1.2}}));
  const Image support = upload(backend(), Image::from(tabulate(grid, std::less()), grid));
  for (int map = 0; map < setup.maps(); ++map) {
    fit.set_prior(map,
                  {.weights = {0.01, 0.02, 0.1, 0.3, 0.2, 0.1, 0.4},
                   .start = random_on_backend(grid, 0, 0.1, 2),
                   .support = support,
                   .bias = random_on_backend(grid, 0, 0.01, 3)},
                  {});
  }
  const Values maps = random_values(grid.area() * setup.maps(), -0.5, 1, 4);
  const Image gradient = random_on_backend(grid, 0, 1, 5, setup.maps());
  const auto objective = [&](const Values& direction, double length) {
    Values moved = maps;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += length * direction[i];
    return fit.evaluate(upload(backend(), from_doubles(moved, grid, Precision::float64)), gradient)();
  };
  objective(maps, 0);
  const Values analytic = values_of(gradient);
  CAPTURE(is_cone, step);
  for (unsigned seed = 6; seed < 9; ++seed) {
    const Values direction = random_values(maps.size(), -1, 1, seed);
    constexpr double length = 1e-6;
    CHECK((objective(direction, length) - objective(direction, -length)) / (2 * length) ==
          Approx(std::inner_product(analytic.begin(), analytic.end(), direction.begin(), 0.0)).epsilon(1e-5));
  }
}

TEST_CASE("L-BFGS follows Rosenbrock's valleys to their end", "[nonlinear][sanitize]") {
  const Image x = random_on_backend({2, 3}, -0.5, 0.5, 1);
  Valleys valleys;
  Lbfgs(backend(), x, GENERATE(3, Lbfgs::longest_history)).run(valleys, x, 300);
  CHECK(max_difference(values_of(x), Values(6, 1)) < 1e-4);
}

TEST_CASE("the background is found under an object, and not in a frame full of it", "[background]") {
  constexpr Extent cells{background_cells, background_cells};
  const double curvature = GENERATE(0.0, 0.004);
  const auto dome = [&](int x, int y) { return 3 + 0.05 * x - curvature * (x * x + std::pow(y - 12, 2)); };
  const BackgroundFit found = fit_background(tabulate(cells, [&](int x, int y) {
    return dome(x, y) + 2 * std::sqrt(std::max(1 - std::pow((x - 14 - 0.2 * y) / 5, 2), 0.0));
  }));
  CHECK(found.is_distinct());
  CHECK(found.depth == Approx(2).margin(0.1));
  CHECK(max_difference(found.surface, tabulate(cells, dome)) < 0.1);
  CHECK_FALSE(fit_background(random_values(cells.area(), 0, 2, 1)).is_distinct());
}

TEST_CASE("smoothing shifts keeps a drift, and drops noise and outliers", "[alignment]") {
  constexpr int frames = 80;
  const Values noise = random_values(frames, -0.3, 0.3, 1);
  const auto drift = [](int index) { return 2 * std::sin(index / 40.0); };
  ShiftTable measured;
  for (int index = 0; index < frames; ++index)
    measured.push_back({{}, {drift(index) + noise[index], index % 25 == 3 ? 30 : -0.05 * index}});
  const ShiftTable smooth = smooth_shifts(measured, 31);
  for (int index = 0; index < frames; ++index) {
    CHECK(smooth[index][0].x == 0);
    CHECK(smooth[index][1].x == Approx(drift(index)).margin(0.15));
    CHECK(smooth[index][1].y == Approx(-0.05 * index).margin(0.01));
  }
}

}  // namespace phaseline::test
