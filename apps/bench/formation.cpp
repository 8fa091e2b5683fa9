#include "apps/bench/bench.hpp"
#include "core/operations.hpp"
#include "physics/optics/optics.hpp"

namespace phaseline::bench {

void time_formation(const std::string& name, int size, int energies, const Setup& setup) {
  Backend& backend = *setup.backend;
  const Extent grid{size, size};
  FormationSpec spec{grid, {{}, grid}, {}};
  for (int line = 0; line < energies; ++line) {
    const Energy energy = (15 + 15.0 * line / (energies - 1)) * units::keV;
    spec.lines.push_back(
        {1.0 / energies,
         {interaction_of({1e-6, 1e-9}, energy), interaction_of({2e-6, 1e-8}, energy)},
         fresnel_propagator(grid, {0.25 * units::um, 0.25 * units::um}, energy, 5.0 * units::cm)});
  }
  const Image maps(grid, PixelType::float32, 2);
  fill_random<float>(maps, 0, 100, 1);
  const Image thickness = upload(backend, maps);
  const Image intensity = backend.allocate(grid, PixelType::float32, 1);
  const auto formation = prepare(backend, spec);
  const double seconds =
      median_seconds(backend, setup.on_gpu() ? 15 : 3, [&] { formation->run(thickness, intensity); });

  spec.precision = Precision::float64;
  const Image exact = backend.allocate(grid, PixelType::float64, 1);
  const Image exact_thickness = convert(backend, thickness, Precision::float64);
  const auto reference = prepare(backend, spec);
  reference->run(exact_thickness, exact);
  report(name, seconds / energies,
         checked(download(backend, intensity), download(backend, exact), formation->is_fused()));
}

}  // namespace phaseline::bench
