// S1 to S4, and the cost of a sample at each length of the ladder.
#include "apps/bench/bench.hpp"
#include "core/fourier/lengths.hpp"
#include "core/operations.hpp"
#include "physics/simulation/simulate.hpp"

namespace phaseline::bench {
namespace {

/// Screens of two random maps each, 5 cm in all before the image.
struct FormationWorkload {
  FormationWorkload(Backend& backend, Extent grid, Region window, int energies, int screens = 1)
      : spec{grid, window, {}},
        intensity(backend.allocate(window.extent.transposed(), PixelType::float32, 1)) {
    for (int line = 0; line < energies; ++line) {
      const Energy energy = (15 + 15.0 * line / std::max(energies - 1, 1)) * units::keV;
      SpectralLine& own = spec.lines.emplace_back();
      own.weights = {1.0 / energies};
      own.chirp = fresnel_chirp(grid, {0.25 * units::um, 0.25 * units::um}, energy);
      for (int screen = 0; screen < screens; ++screen)
        own.interactions.insert(own.interactions.end(),
                                {interaction_of({1e-6, 1e-9}, energy), interaction_of({2e-6, 1e-8}, energy)});
    }
    const Image maps(grid, PixelType::float32, 2 * screens);
    fill_random<float>(maps, 0, 100.0 / screens, 1);
    input.thickness = upload(backend, maps);
    for (int screen = 0; screen < screens; ++screen) input.screens.push_back({2 * screen, 2, 0.05 / screens});
    formation = prepare(backend, spec);
  }

  [[nodiscard]] double seconds(const Setup& setup, int repeats = 1) const {
    return median_seconds(*setup.backend, setup.on_gpu() ? 15 : 3, [&] {
      for (int repeat = 0; repeat < repeats; ++repeat) formation->run(input, intensity);
    });
  }

  [[nodiscard]] std::string check(Backend& backend) const {
    FormationSpec in_double = spec;
    in_double.precision = Precision::float64;
    const Image exact = backend.allocate(intensity.extent(), PixelType::float64, 1);
    const FormationInput exact_input{convert(backend, input.thickness, Precision::float64), input.screens};
    const auto reference = prepare(backend, in_double);
    reference->run(exact_input, exact);
    return checked(download(backend, intensity), download(backend, exact), formation->is_fused());
  }

  FormationSpec spec;
  FormationInput input;
  Image intensity;
  std::unique_ptr<ImageFormation> formation;
};

FormationWorkload square_workload(const Setup& setup, int size, int energies, int screens = 1) {
  return {*setup.backend, {size, size}, {{}, {size, size}}, energies, screens};
}

}  // namespace

void time_formation(const std::string& name, int size, int energies, const Setup& setup) {
  const FormationWorkload work = square_workload(setup, size, energies);
  const double seconds = work.seconds(setup);
  report(name, seconds / energies, work.check(*setup.backend));
}

// The tiles are those of a simulation. Each is far larger than the cache, so one's maps stand for all.
void time_detector_field(const Setup& setup) {
  for (const int supersampling : {4, 6}) {
    const Experiment experiment{.source = {{{15.0 * units::keV}}},
                                .detector = {5.0 * units::cm, {units::um, units::um}, {2048, 2048}},
                                .numerics = {.supersampling = supersampling}};
    const Sampling sampling = SimulationPlan(experiment, simulation_memory(*setup.backend)).sampling;
    const auto tiles = static_cast<int>(sampling.tiles().size());
    for (const int energies : {1, 8}) {
      const FormationWorkload work(*setup.backend, sampling.grid, sampling.window, energies);
      const double seconds = work.seconds(setup, tiles);
      report(concat("S3 at supersampling ", supersampling, ", ", energies,
                    energies == 1 ? " energy" : " energies"),
             seconds / energies,
             concat(tiles, " tiles of ", sampling.grid, ", ", work.check(*setup.backend)));
    }
  }
}

void time_multislice(const Setup& setup) {
  constexpr int slices = 32;
  const FormationWorkload work = square_workload(setup, setup.on_gpu() ? 4096 : 2048, 1, slices);
  const double seconds = work.seconds(setup);
  report("S4", seconds / slices, concat(work.spec.grid, ", ", work.check(*setup.backend)));
}

void time_ladder(const Setup& setup) {
  for (const kernels::LineLayout& rung : kernels::ladder) {
    for (const int energies : {1, 8}) {
      const FormationWorkload work = square_workload(setup, rung.length(), energies);
      const double seconds = work.seconds(setup) / energies;
      report(concat(rung.length(), " with ", energies), seconds,
             format_number(1e12 * seconds / static_cast<double>(work.spec.grid.area()), 3) + " ps a sample");
    }
  }
}

}  // namespace phaseline::bench
