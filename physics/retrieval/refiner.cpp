#include "physics/retrieval/refiner.hpp"

#include "core/statistics.hpp"
#include "physics/retrieval/fit_kernels.hpp"

namespace phaseline {

std::size_t Refiner::bytes_for(const Retrieval& retrieval, Extent frame) {
  constexpr int samples_per_pixel = 4;
  return Image::bytes_for(FresnelFit::padded_extent(retrieval, frame), real_type(retrieval.precision),
                          samples_per_pixel * (FresnelFit::images + Minimiser::images + 3));
}

Refiner::Refiner(Backend& backend, const Retrieval& retrieval, Extent frame)
    : backend_(&backend),
      options_(retrieval.nonlinear),
      least_anchor_(FresnelFit::least_anchor(retrieval)),
      fit_(backend, retrieval, frame),
      minimiser_(backend, fit_.start().extent(), retrieval.precision),
      delay_(backend.allocate(fit_.start().extent(), fit_.start().type(), 1)) {}

void Refiner::raise_to_zero(const Image& image) {
  with_real(precision_for(image.type()), [&]<class Real>(Real) {
    backend_->launch(kernels::RaiseToZero<Real>{image.data<Real>(), image.extent()}, image.extent());
  });
}

bool Refiner::has_run_away(double first_misfit, double noise) {
  const auto explains_all_but = [&](double share) {
    return fit_.misfit() <= std::max({2 * noise, share * first_misfit, 1e-5});
  };
  if (explains_all_but(0.03)) return false;
  if (!explains_all_but(0.3)) return true;
  // A fit that is stuck tears the phase, in steps that its grid cannot tell from a turn the other way.
  constexpr double torn_rad = 2;
  return with_real(precision_for(delay_.type()), [&]<class Real>(Real) {
    return backend_->sum(kernels::Jumps<Real>{delay_.data<Real>(), delay_.extent(), torn_rad},
                         {delay_.width() - 1, delay_.height() - 1})[0] > 0;
  });
}

bool Refiner::run(const Image& transmission, const Image& attenuation) {
  const double noise = noise_level(*backend_, transmission);
  if (options_.non_negative) raise_to_zero(attenuation);
  // A correction of 0.3 rad costs as much as a misfit of the noise's size.
  const double anchor = least_anchor_ + 10 * noise * noise;
  fit_.set_frame(transmission, attenuation,
                 {.anchor = anchor / 4,
                  .variation = options_.tv_weight.value_or(2 * noise * noise),
                  .softness = 0.01,
                  .negativity = options_.non_negative ? 10 * anchor : 0});
  backend_->copy(fit_.start(), delay_);
  minimiser_.run(fit_, delay_, 0);
  const double before = fit_.misfit();
  minimiser_.run(fit_, delay_, options_.iterations);
  if (has_run_away(before, noise)) return false;
  if (options_.non_negative) raise_to_zero(delay_);
  fit_.to_attenuation(delay_, attenuation);
  return true;
}

}  // namespace phaseline
