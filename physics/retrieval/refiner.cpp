#include "physics/retrieval/refiner.hpp"

#include "core/kernels/pixel_kernel.hpp"
#include "core/kernels/sum_kernel.hpp"
#include "core/statistics.hpp"

namespace phaseline {
namespace {

constexpr int samples_per_pixel = 4;

/// In variances σ² of the noise. With 10σ² φ² = σ², a correction φ of 0.3 rad costs as much as a misfit of
/// the noise's size.
constexpr double anchor_per_variance = 10;
/// Chosen. In scripts/fits/nonlinear.py the error is level within 1% from 0 to 8, and 8% higher at 32.
constexpr double variation_per_variance = 2;
/// Chosen: the step between samples below which total variation is rounded off, and the weight of a negative
/// phase over the anchor's.
constexpr double softness_rad = 0.01;
constexpr double negativity_per_anchor = 10;

/// Chosen limits on the misfit that is left: in standard deviations of the noise, as a share of the empty
/// beam, and as shares of the first misfit. No fit that they keep in that script is worse than Paganin's
/// result.
constexpr double noise_allowance = 2;
constexpr double negligible_misfit = 1e-5;
constexpr double converged_share = 0.03;
constexpr double stuck_share = 0.3;

}  // namespace

std::size_t Refiner::bytes_for(const Retrieval& retrieval, Extent frame) {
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
    backend_->launch({kernels::RaiseToZero<Real>{image.data<Real>(), image.extent()}}, image.extent(), 1);
  });
}

bool Refiner::has_run_away(double first_misfit, double noise) {
  const auto explains_all_but = [&](double share) {
    return fit_.misfit() <= std::max({noise_allowance * noise, share * first_misfit, negligible_misfit});
  };
  if (explains_all_but(converged_share)) return false;
  if (!explains_all_but(stuck_share)) return true;
  // A fit that is stuck tears the phase, in steps that its grid cannot tell from a turn the other way.
  constexpr double torn_rad = 2;
  return with_real(precision_for(delay_.type()), [&]<class Real>(Real) {
    return backend_->sum({kernels::Jumps<Real>{delay_.data<Real>(), delay_.extent(), torn_rad}},
                         {delay_.width() - 1, delay_.height() - 1})[0] > 0;
  });
}

bool Refiner::run(const Image& transmission, const Image& attenuation) {
  const double noise = noise_level(*backend_, transmission);
  if (options_.non_negative) raise_to_zero(attenuation);
  const double anchor = least_anchor_ + anchor_per_variance * noise * noise;
  fit_.set_frame(transmission, attenuation,
                 {.anchor = anchor / samples_per_pixel,
                  .variation = options_.tv_weight.value_or(variation_per_variance * noise * noise),
                  .softness = softness_rad,
                  .negativity = options_.non_negative ? negativity_per_anchor * anchor : 0});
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
