#include "physics/refiner.hpp"

#include <cstdio>

#include "core/kernels/pixel_kernel.hpp"
#include "core/statistics.hpp"

namespace phaseline {

static double knob(const char* n, double d) { return getenv(n) ? atof(getenv(n)) : d; }

std::size_t Refiner::bytes_for(const Retrieval& retrieval, Extent frame) {
  constexpr int samples_per_pixel = 4;
  return Image::bytes_for(FresnelFit::padded_extent(retrieval, frame), real_type(retrieval.precision),
                          samples_per_pixel * (FresnelFit::images + Minimiser::images + 3));
}

Refiner::Refiner(Backend& backend, const Retrieval& retrieval, Extent frame)
    : backend_(&backend),
      options_(retrieval.nonlinear),
      fit_(backend, retrieval, frame),
      minimiser_(backend, fit_.start().extent(), retrieval.precision),
      delay_(backend.allocate(fit_.start().extent(), fit_.start().type(), 1)) {}

void Refiner::raise_to_zero(const Image& image) {
  with_real(precision_for(image.type()), [&]<class Real>(Real) {
    backend_->launch({kernels::RaiseToZero<Real>{image.data<Real>(), image.extent()}}, image.extent(), 1);
  });
}

bool Refiner::run(const Image& transmission, const Image& attenuation) {
  const double noise = noise_level(*backend_, transmission);
  if (options_.non_negative) raise_to_zero(attenuation);
  fit_.set_frame(transmission, attenuation,
                 {.anchor = (anchor_weight + knob("AN", 0) * noise * noise) / 4,
                  .variation = options_.tv_weight.value_or(knob("TV", 1) * noise * noise),
                  .softness = 0.01,
                  .negativity = options_.non_negative ? 0.1 : 0});
  backend_->copy(fit_.start(), delay_);
  minimiser_.run(fit_, delay_, 0);
  const double before = fit_.misfit();
  minimiser_.run(fit_, delay_, options_.iterations);
  const auto a = to_doubles(delay_), b = to_doubles(fit_.start());
  double mx = 0, rms = 0, st = 0;
  const int w = delay_.width();
  for (std::size_t i = 0; i + 1 < a.size(); ++i) {
    mx = std::max(mx, std::abs(a[i] - b[i]));
    rms += std::pow(a[i] - b[i], 2);
    if ((i + 1) % w) st = std::max(st, std::abs(a[i + 1] - a[i]));
  }
  fprintf(stderr, "noise %.4f before %.4f after %.5f max %.2f rms %.3f step %.2f\n", noise, before,
          fit_.misfit(), mx, std::sqrt(rms / a.size()), st);
  if (options_.non_negative) raise_to_zero(delay_);
  fit_.to_attenuation(delay_, attenuation);
  return true;
}

}  // namespace phaseline
