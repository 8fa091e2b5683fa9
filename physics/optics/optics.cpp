#include "physics/optics/optics.hpp"

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/optics/wave_kernels.hpp"

namespace phaseline {
namespace {

using kernels::pi;

std::vector<std::complex<double>> chirp_factors(int length, double turns_at_first_bin) {
  std::vector<std::complex<double>> factors(length);
  for (int k = 0; k <= length / 2; ++k) {
    const double turns = turns_at_first_bin * k * k;
    factors[k] = factors[(length - k) % length] = std::polar(1.0, 2 * pi * (turns - std::rint(turns)));
  }
  return factors;
}

void require_positive(Lengths pixel) {
  require(pixel.x.value() > 0 && pixel.y.value() > 0, "the pixel size must be positive");
}

void require_positive(Energy energy) {
  if (!(energy.value() > 0)) throw InputError("the energy must be positive, not ", to_text(energy));
}

}  // namespace

kernels::Interaction<double> interaction_of(OpticalConstants constants, Energy energy) {
  require_positive(energy);
  const double wavelengths_per_um = 1 / in(wavelength_of(energy), units::um);
  return {-2 * pi * constants.beta * wavelengths_per_um / std::numbers::ln2,
          -constants.delta * wavelengths_per_um};
}

SeparableTransfer fresnel_propagator(Extent grid, Lengths pixel, Energy energy, Length distance) {
  const kernels::Chirp chirp = fresnel_chirp(grid, pixel, energy);
  return {chirp_factors(grid.width, chirp.x * distance.value()),
          chirp_factors(grid.height, chirp.y * distance.value())};
}

kernels::Chirp fresnel_chirp(Extent grid, Lengths pixel, Energy energy) {
  require_positive(energy);
  require_positive(pixel);
  const auto along = [&](int length, Length step) {
    return -0.5 * wavelength_of(energy).value() / std::pow(length * step.value(), 2);
  };
  return {along(grid.width, pixel.x), along(grid.height, pixel.y)};
}

double propagation_reach(Length pixel, Energy energy, Length distance) {
  return std::abs(wavelength_of(energy) * distance / (2.0 * pixel * pixel));
}

double fresnel_number(Lengths pixel, Energy energy, Length distance) {
  return pixel.x * pixel.y / (wavelength_of(energy) * distance);
}

std::string_view regime_of(double fresnel_number) {
  if (fresnel_number >= 10) return "contact";
  return fresnel_number >= holographic_limit ? "near field" : "holographic";
}

void multiply_by_propagator(Backend& backend, const Image& spectrum, Lengths pixel, Energy energy,
                            Length distance, Propagator kind) {
  const double lambda = wavelength_of(energy).value();
  backend.launch<kernels::MultiplyPropagator>(
      spectrum, lambda / (spectrum.width() * pixel.x.value()), lambda / (spectrum.height() * pixel.y.value()),
      distance.value() / lambda, kind == Propagator::angular_spectrum);
}

WavePropagator::WavePropagator(Backend& backend, Extent grid, Lengths pixel, Precision precision,
                               Propagator kind)
    : backend_(&backend),
      grid_(grid),
      pixel_(pixel),
      precision_(precision),
      kind_(kind),
      fft_(backend.plan_fft(grid, precision, Fft::Domain::complex)) {
  require_positive(pixel);
}

void WavePropagator::run(const Image& wave, Energy energy, Length distance) {
  require_positive(energy);
  wave.require(backend_->memory(), grid_, complex_type(precision_));
  for (int index = 0; index < wave.frames() && distance.value() != 0; ++index) {
    const Image frame = wave.frame(index);
    fft_->forward(frame, frame);
    multiply_by_propagator(*backend_, frame, pixel_, energy, distance, kind_);
    fft_->inverse(frame, frame);
  }
}

Image propagate(Backend& backend, const Image& wave, Lengths pixel, Energy energy, Length distance,
                Propagator kind) {
  require(is_complex(wave.type()), "a wave must be complex, not ", name_of(wave.type()));
  Image result = backend.allocate(wave.extent(), wave.type(), wave.frames());
  backend.copy(wave, result);
  WavePropagator propagator(backend, wave.extent(), pixel, precision_for(wave.type()), kind);
  propagator.run(result, energy, distance);
  backend.wait();
  return result;
}

Image transmit(Backend& backend, const Image& thickness_um, OpticalConstants constants, Energy energy) {
  const Precision precision = precision_for(thickness_um.type());
  const Image thickness = convert(backend, thickness_um, precision);
  const Image interactions = upload_interactions(backend, {interaction_of(constants, energy)}, precision);
  Image wave = backend.allocate(thickness.extent(), complex_type(precision), thickness.frames());
  with_real(precision, [&]<class Real>(Real) {
    for (int frame = 0; frame < wave.frames(); ++frame) {
      const kernels::Layers<Real> layer{thickness.frame(frame),
                                        interactions.data<kernels::Interaction<Real>>(), 1};
      backend.launch(kernels::Transmit<Real>{wave.frame(frame), layer, false}, wave.extent());
    }
  });
  backend.wait();
  return wave;
}

}  // namespace phaseline
