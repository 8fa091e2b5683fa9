#include "physics/retrieval/fresnel_fit.hpp"

#include "core/fourier/fourier_kernels.hpp"
#include "core/fourier/lengths.hpp"
#include "core/kernels/image_kernels.hpp"
#include "core/operations.hpp"
#include "physics/retrieval/filter_solver.hpp"

namespace phaseline {
namespace {

constexpr int refinement = 2;

Lengths fine_step(const Retrieval& retrieval) {
  const Lengths pixel = retrieval.sample_pixel_size();
  return {pixel.x / double{refinement}, pixel.y / double{refinement}};
}

}  // namespace

Extent FresnelFit::padded_extent(const Retrieval& retrieval, Extent frame) {
  if (retrieval.padding == Border::periodic) return frame;
  const auto padded = [&](int size, Length step) {
    // Only the inner half of the margin is fitted, so that nothing reaches it round the period.
    const double reach =
        propagation_reach(step, retrieval.energy, retrieval.geometries[0].effective_distance());
    const auto margin =
        static_cast<int>(std::clamp<double>(std::ceil(2 * reach / refinement), 32, std::max(size, 256)));
    return fast_length(size + 2 * margin);
  };
  return {padded(frame.width, fine_step(retrieval).x), padded(frame.height, fine_step(retrieval).y)};
}

double FresnelFit::least_anchor(const Retrieval& retrieval) {
  return 1e-5 * std::pow(std::clamp(0.25 / retrieval.fresnel_number(), 1.0, 100.0), 2);
}

FresnelFit::FresnelFit(Backend& backend, const Retrieval& retrieval, Extent frame)
    : backend_(&backend),
      precision_(retrieval.precision),
      kappa_(1 / retrieval.delta_beta),
      energy_(retrieval.energy),
      distance_(retrieval.geometries[0].effective_distance()),
      padded_(padded_extent(retrieval, frame)),
      fine_{refinement * padded_.width, refinement * padded_.height},
      origin_(centred(frame, padded_)),
      fitted_{{origin_.x / 2, origin_.y / 2},
              {padded_.width - origin_.x / 2 * 2, padded_.height - origin_.y / 2 * 2}},
      border_(retrieval.padding),
      border_value_(retrieval.padding_value),
      propagator_(backend, fine_, fine_step(retrieval), precision_, Propagator::fresnel),
      real_fft_(backend.plan_fft(fine_, precision_, Fft::Domain::real)),
      preconditioner_(inverse_transfer(retrieval)),
      to_frame_(backend, {.input = fine_,
                          .output = frame,
                          .x = {refinement, refinement * origin_.x},
                          .y = {refinement, refinement * origin_.y},
                          .precision = precision_}) {
  const auto taps = [&](Length Lengths::*axis, int length) {
    const double sigma = in(retrieval.blur(0).*axis, fine_step(retrieval).*axis) / fwhm_per_sigma;
    return decimation_taps(backend, {.precision = precision_}, {refinement, 0, sigma}, length);
  };
  along_x_ = taps(&Lengths::x, fine_.width);
  along_y_ = taps(&Lengths::y, fine_.height);
  const PixelType real = real_type(precision_);
  for (Image* image : {&measured_, &residual_}) *image = backend.allocate(padded_, real, 1);
  for (Image* image : {&start_, &intensity_}) *image = backend.allocate(fine_, real, 1);
  for (Image* image : {&wave_, &travelled_}) *image = backend.allocate(fine_, complex_type(precision_), 1);
  between_ = backend.allocate({fine_.width, padded_.height}, real, 1);
  spectrum_ = backend.allocate({fine_.width / 2 + 1, fine_.height}, complex_type(precision_), 1);
}

GainTable FresnelFit::inverse_transfer(const Retrieval& retrieval) const {
  // The envelope of the contrast transfer, without its zeros. It leaves out the blur too: undoing that would
  // fill the fit with detail that no pixel can confirm.
  const double chirp = kernels::pi * (wavelength_of(energy_) * distance_).value();
  const double damping = std::max(1e-3, 10 * least_anchor(retrieval));
  return tabulate_gain(*backend_, squared_frequencies(fine_, fine_step(retrieval)), 1, precision_,
                       [&](double fx2, double fy2, int /*input*/) {
                         const double transfer = 2 * (kappa_ + std::min(chirp * (fx2 + fy2), 1.0));
                         return refinement * refinement / (transfer * transfer + damping);
                       });
}

void FresnelFit::set_frame(const Image& transmission, const Image& attenuation,
                           const kernels::Penalties& penalties) {
  penalties_ = penalties;
  reframe_into(*backend_, transmission, measured_, origin_, border_, border_value_);
  reframe_into(*backend_, attenuation, residual_, origin_, border_,
               -std::log(std::max<double>(border_value_, kernels::smallest_transmission)));
  backend_->launch<kernels::Zoom>(start_, residual_, 0.5 / kappa_);
}

void FresnelFit::to_attenuation(const Image& phase, const Image& attenuation) {
  to_frame_.run(phase, attenuation);
  backend_->launch<kernels::Combine>(attenuation, 2 * kappa_, attenuation, 0.0, attenuation);
}

double FresnelFit::evaluate(const Image& phase, const Image& gradient) {
  backend_->launch<kernels::ExitWave>(wave_, phase, kappa_);
  backend_->copy(wave_, travelled_);
  propagator_.run(travelled_, energy_, distance_);
  backend_->launch<kernels::Intensity>(intensity_, travelled_);
  correlate(*backend_, intensity_, between_, true, along_y_, refinement, Border::periodic);
  correlate(*backend_, between_, residual_, false, along_x_, refinement, Border::periodic);
  const double squares = backend_->sum<kernels::Misfit>(padded_, residual_, measured_, fitted_)[0];
  misfit_ = std::sqrt(squares / static_cast<double>(fitted_.extent.area()));

  // The adjoint: from the residual to the wave that it sends back to the sample.
  backend_->launch<kernels::Spread>(between_, residual_, false, along_x_.weights, along_x_.start);
  backend_->launch<kernels::Spread>(intensity_, between_, true, along_y_.weights, along_y_.start);
  backend_->launch<kernels::WeighWave>(travelled_, intensity_);
  propagator_.run(travelled_, energy_, -distance_);
  const kernels::Sums penalty = backend_->sum<kernels::PhaseGradient>(fine_, phase, start_, wave_, travelled_,
                                                                      kappa_, penalties_, gradient);
  return squares / 2 + penalty[0];
}

void FresnelFit::precondition(const Image& in, const Image& out) {
  real_fft_->forward(in, spectrum_);
  with_real(precision_, [&]<class Real>(Real) {
    backend_->launch(kernels::ApplyResponse<Real>{.sum = spectrum_,
                                                  .spectrum = spectrum_.data<kernels::Complex<Real>>(),
                                                  .table = preconditioner_.gains.data<Real>(),
                                                  .scale = 1 / static_cast<Real>(fine_.area())},
                     spectrum_.extent());
  });
  real_fft_->inverse(spectrum_, out);
}

}  // namespace phaseline
