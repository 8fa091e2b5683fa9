#include "physics/retrieval/fit/model_check.hpp"

#include "core/kernels/image_kernels.hpp"
#include "core/statistics.hpp"
#include "physics/retrieval/fit/grids.hpp"
#include "physics/retrieval/method.hpp"

namespace phaseline {
namespace {

HologramSetup registered_setup(Retrieval retrieval, Extent frame) {
  retrieval.hardening.clear();
  HologramSetup setup(retrieval, frame);
  for (HologramSetup::Hologram& hologram : setup.holograms) hologram.zoom = 1;
  return setup;
}

FitGrid coarsest_grid(const HologramSetup& setup, bool is_periodic) {
  return holographic_grid(setup, coarsest_step(setup, is_periodic), is_periodic);
}

}  // namespace

ModelCheck::ModelCheck(Backend& backend, const Retrieval& retrieval, Extent frame, const Observer& observer)
    : backend_(&backend),
      radians_per_attenuation_(1 / attenuation_per_radian(retrieval)),
      setup_(registered_setup(retrieval, frame)),
      fit_(backend, setup_, coarsest_grid(setup_, retrieval.padding == Border::periodic), observer),
      noise_meter_(backend, frame, setup_.count(), setup_.precision),
      to_grid_(regridder(backend, grid_of_frame(frame), fit_.grid(), setup_.precision)),
      phase_(backend.allocate(fit_.grid().extent, real_type(setup_.precision), 1)),
      weakened_(backend.allocate(frame, phase_.type(), setup_.count())) {}

double ModelCheck::missed_share(const Image& holograms, const Image& attenuation) {
  // The regulariser, the padding and the flat leave a misfit too. They leave the same, in proportion, when
  // the object and its contrast are both made weak.
  const auto misfit_at = [&](double strength) {
    backend_->launch<kernels::Weaken>(weakened_, holograms, strength);
    fit_.set_holograms(weakened_, std::vector<Deviation>(setup_.count()));
    to_grid_.run(attenuation, phase_);
    backend_->launch<kernels::Combine>(phase_, strength * radians_per_attenuation_, phase_, 0.0, phase_);
    return fit_.compare(phase_) / strength;
  };
  const double full = misfit_at(1);
  const double weak = misfit_at(0.01);
  const double missed = std::sqrt(std::max(full * full - weak * weak, 0.0));
  const double noise = noise_meter_.measure(holograms) / fit_.grid().binning();
  return missed > noise ? missed / contrast_of(*backend_, holograms) : 0;
}

}  // namespace phaseline
