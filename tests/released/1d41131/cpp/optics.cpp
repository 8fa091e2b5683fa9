#include <physics/optics.hpp>

#include "record.hpp"

using namespace phaseline;
using units::keV, units::mm, units::um;

void use_optics(Backend& backend) {
  const auto show = [&](const char* name, const Image& wave) {
    const Image host = download(backend, wave);
    const std::complex<float> value = host.pixels<std::complex<float>>()[103];
    record(name, {value.real(), value.imag()}, 1e-4, 1);
  };
  const Extent grid{16, 12};
  const Lengths pixel{um, 2.0 * um};
  const Energy energy = 15.0 * keV;
  const OpticalConstants constants{2e-5, 1e-6};
  [[maybe_unused]] const auto interaction = interaction_of(constants, energy);
  const SeparableTransfer transfer = fresnel_propagator(grid, pixel, energy, 20.0 * mm);
  MEMBERS(SeparableTransfer, transfer, along_x, along_y);
  record_all("optics", transfer.along_x[3].imag(), transfer.along_y[2].real(), holographic_limit,
             propagation_reach(um, energy, 20.0 * mm), fresnel_number(pixel, energy, 20.0 * mm));
  CHECK(regime_of(1e3) == "contact" && regime_of(0.3) == "near field" && regime_of(0.01) == "holographic");

  const Image wave = transmit(backend, Image::from(bump(16, 12), grid), constants, energy);
  show("transmit", wave);
  show("propagate", propagate(backend, wave, pixel, energy, 200.0 * mm));
  show("propagate back", propagate(backend, wave, pixel, energy, -90.0 * mm, Propagator::angular_spectrum));
  WavePropagator(backend, grid, pixel, Precision::float32, Propagator::fresnel).run(wave, energy, 500.0 * mm);
  show("propagate in place", wave);
}
