// Diffraction to several planes against its formula, and its adjoint against differences, on every path.
#include "core/fourier/diffraction.hpp"

#include <numeric>

#include "core/cpu/cpu_backend.hpp"
#include "physics/optics/optics.hpp"
#include "tests/support/host_passes.hpp"
#include "tests/support/reference.hpp"

namespace phaseline::test {
namespace {

/// β + iδ of the two materials.
constexpr std::array indices{std::complex(1e-9, 1e-6), std::complex(1e-8, 2e-6)};
constexpr std::array<double, 2> shift_of_last_plane{1.3, -2.6};

DiffractionSpec diffraction_spec(Extent grid, Region window, int energies) {
  DiffractionSpec spec{{grid, window, {}}, {0.004, 0.01, 0.017}};
  for (int line = 0; line < energies; ++line) {
    const Energy energy = (15.0 + line) * units::keV;
    const auto of = [&](int m) {
      return interaction_of({indices.at(m).imag(), indices.at(m).real()}, energy);
    };
    spec.lines.push_back(
        {{0.5 + line, 0}, {of(0), of(1)}, fresnel_chirp(grid, {0.25 * units::um, 0.3 * units::um}, energy)});
  }
  return spec;
}

DiffractionSpec in_double(DiffractionSpec spec) {
  spec.precision = Precision::float64;
  return spec;
}

Values maps_for(const DiffractionSpec& spec, unsigned seed = 1) {
  return values_of(random_image(spec.grid, 0, 30, seed, Precision::float32, 2));
}

Values weights_for(const DiffractionSpec& spec) {
  return random_values(spec.window.extent.area() * spec.planes(), -1, 1, 2);
}

struct BothWays {
  Values intensity;
  Values gradient;
};

BothWays both_ways(Backend& on, Diffraction& diffraction, const DiffractionSpec& spec, const Values& maps) {
  const auto resident = [&](const Values& values, Extent extent) {
    return upload(on, from_doubles(values, extent, spec.precision));
  };
  const Extent plane = spec.window.extent.transposed();
  const Image screen = resident(maps, spec.grid);
  const Image intensity = resident(Values(plane.area() * spec.planes(), std::nan("")), plane);
  const Image gradient = resident(Values(maps.size(), std::nan("")), spec.grid);
  const Image weights = resident(weights_for(spec), plane);
  diffraction.set_shift(spec.planes() - 1, shift_of_last_plane[0], shift_of_last_plane[1]);
  diffraction.forward(screen, intensity);
  diffraction.adjoint(screen, weights, gradient);
  return {to_doubles(download(on, intensity)), to_doubles(download(on, gradient))};
}

BothWays in_general(Backend& on, const DiffractionSpec& spec, const Values& maps) {
  const auto diffraction = prepare(on, in_double(spec));
  REQUIRE_FALSE(diffraction->is_fused());
  return both_ways(on, *diffraction, in_double(spec), maps);
}

/// The measured images are such that their residual is the weights.
void check_round_trip(Backend& on, Diffraction& fused, const DiffractionSpec& spec,
                      const BothWays& expected) {
  const Extent plane = spec.window.extent.transposed();
  const Values weights = weights_for(spec);
  Values measured(weights.size());
  std::ranges::transform(expected.intensity, weights, measured.begin(), std::minus());
  const Image residual = on.allocate(plane, PixelType::float32, spec.planes());
  const Image gradient = on.allocate(spec.grid, PixelType::float32, spec.materials());
  const Image maps = upload(on, from_doubles(maps_for(spec), spec.grid, spec.precision));
  if (!fused.try_round_trip(maps, upload(on, from_doubles(measured, plane, spec.precision)), residual,
                            gradient))
    return;
  CHECK(relative_l2(to_doubles(download(on, residual)), weights) < 3e-6);
  CHECK(relative_l2(to_doubles(download(on, gradient)), expected.gradient) < 3e-6);
}

void check_against_general(Backend& on, Diffraction& fused, const DiffractionSpec& spec) {
  CAPTURE(spec.grid.width, spec.grid.height);
  REQUIRE(fused.is_fused());
  const BothWays found = both_ways(on, fused, spec, maps_for(spec));
  const BothWays expected = in_general(on, spec, maps_for(spec));
  CHECK(relative_l2(found.intensity, expected.intensity) < 3e-6);
  CHECK(relative_l2(found.gradient, expected.gradient) < 3e-6);
  check_round_trip(on, fused, spec, expected);
}

}  // namespace

TEST_CASE("diffraction to several planes follows its formula", "[diffraction][sanitize]") {
  constexpr Extent grid{45, 31};
  constexpr Region window{{7, 3}, {33, 26}};
  const DiffractionSpec spec = diffraction_spec(grid, window, 2);
  const Values t = maps_for(spec);
  Values expected(window.extent.area() * spec.planes());
  for (int line = 0; line < spec.energies(); ++line) {
    const double lambda_um = 1.239841984e-3 / (15 + line);
    reference::Wave wave(grid.area());
    for (std::size_t i = 0; i < wave.size(); ++i)
      wave[i] = std::exp(-2 * pi / lambda_um * (indices[0] * t[i] + indices[1] * t[i + wave.size()]));
    for (int plane = 0; plane < spec.planes(); ++plane) {
      const auto propagator = [&](double fx, double fy) {
        const double chi =
            lambda_um * 1e6 * spec.distances[plane] * (std::pow(fx / 0.25, 2) + std::pow(fy / 0.3, 2));
        const double moved = plane == 2 ? fx * shift_of_last_plane[0] + fy * shift_of_last_plane[1] : 0;
        return std::polar(1.0, -pi * (chi + 2 * moved));
      };
      const Values image = reference::intensity(reference::multiply_spectrum(wave, grid, propagator));
      for (int y = 0; y < window.extent.height; ++y) {
        for (int x = 0; x < window.extent.width; ++x) {
          expected[window.extent.transposed().index(y, x, plane)] +=
              (0.5 + line) * image[grid.index(x + window.origin.x, y + window.origin.y)];
        }
      }
    }
  }
  CHECK(relative_l2(in_general(backend(), spec, t).intensity, expected) < 1e-10);
}

TEST_CASE("the adjoint of diffraction passes a dot-product test", "[diffraction]") {
  const DiffractionSpec spec = diffraction_spec({48, 35}, {{5, 2}, {40, 30}}, 2);
  const Values maps = maps_for(spec);
  const Values direction = random_values(maps.size(), -1, 1, 3);
  const Values weights = weights_for(spec);
  const auto weighed_at = [&](double step) {
    Values moved = maps;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
    const Values intensity = in_general(backend(), spec, moved).intensity;
    return std::inner_product(weights.begin(), weights.end(), intensity.begin(), 0.0);
  };
  const Values gradient = in_general(backend(), spec, maps).gradient;
  // <J v, w> = <v, J† w>
  constexpr double step = 1e-4;
  CHECK((weighed_at(step) - weighed_at(-step)) / (2 * step) ==
        Approx(std::inner_product(direction.begin(), direction.end(), gradient.begin(), 0.0)).epsilon(1e-8));
}

TEST_CASE("fused diffraction matches the FFT library both ways", "[diffraction][sanitize]") {
  const Region window = GENERATE(Region{{37, 3}, {251, 240}}, Region{{}, {320, 256}});
  const DiffractionSpec spec = diffraction_spec({320, 256}, window, GENERATE(1, 3));
  check_against_general(backend(), *prepare(backend(), spec), spec);
}

TEST_CASE("fused diffraction does so at every length on the ladder", "[diffraction][ladder]") {
  for (const kernels::LineLayout& layout : kernels::ladder) {
    for (const Extent grid : {Extent{layout.length(), 256}, Extent{256, layout.length()}}) {
      DiffractionSpec spec = diffraction_spec(grid, {{9, 4}, {grid.width - 20, grid.height - 11}}, 1);
      spec.distances = {0.01};
      check_against_general(backend(), *prepare(backend(), spec), spec);
    }
  }
}

TEST_CASE("the GPU's passes of diffraction do so when run on the host", "[diffraction]") {
  const auto cpu = make_cpu_backend();
  const std::size_t rung = GENERATE(0, 1, 2, 3);
  const GridLayout layout{host_layouts.at(rung), host_layouts.at((rung + 1) % host_layouts.size())};
  const Extent grid{layout.rows.length(), layout.columns.length()};
  const Region window =
      rung % 2 == 0 ? Region{{21, 2}, {grid.width - 50, grid.height - 9}} : Region{{}, grid};
  const DiffractionSpec spec = diffraction_spec(grid, window, rung < 2 ? 2 : 1);
  check_against_general(*cpu, *gpu::make_fused_diffraction(*cpu, run_on_host, spec, layout), spec);
}

}  // namespace phaseline::test
