// The stages that move, mix or scale pixels.
#include "core/filters/channel_kernels.hpp"
#include "core/filters/stages.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline::stages {

Stage prepare(const Site& site, const steps::Gray& /*step*/) {
  if (site.in.channels < 3) return prepare(site, steps::Channel{0});
  return site.launching<kernels::Luminance>();
}

Stage prepare(const Site& site, const steps::Channel& step) {
  return [=](const Image& in, const Image& out) { site.backend->copy(in.frame(step.index), out); };
}

Stage prepare(const Site& site, const steps::Flip& step) {
  return site.launching<kernels::Flip>(step.along_x, step.along_y);
}

Stage prepare(const Site& site, const steps::Rescale& /*step*/) { return site.launching<kernels::Zoom>(); }

Stage prepare(const Site& site, const steps::Stretch& step) {
  return [=](const Image& in, const Image& out) {
    kernels::Range own;
    if (!step.low || !step.high) {
      const DeviceTally tally(*site.backend);
      site.backend->launch<kernels::FindRange>(in, tally.get());
      own = tally.read().range();
    }
    const double top = step.top.value_or(site.full_scale);
    const double low = step.low.value_or(own.low);
    const double span = step.high.value_or(own.high) - low;
    site.backend->launch<kernels::Stretch>(out, in, low, span > 0 ? top / span : 0, top);
  };
}

Stage prepare(const Site& site, const steps::Pad& step) {
  return [site, options = step.options](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, out, options.origin.value_or(centred(in.extent(), out.extent())),
                 options.border, options.value);
  };
}

Stage prepare(const Site& site, const steps::Crop& step) {
  return [site, origin = step.region.origin](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, out, {-origin.x, -origin.y});
  };
}

Stage prepare(const Site& site, const steps::Bin& step) {
  return prepare(site, steps::Decimate{step.factor, {0, 0, step.reduction}});
}

Stage prepare(const Site& site, const steps::Decimate& step) {
  const auto axis = [](int factor, std::optional<double> sigma) {
    return DecimationAxis{factor, 0, sigma.value_or(factor / fwhm_per_sigma)};
  };
  const DecimateOptions& options = step.options;
  return [decimator = Decimator(*site.backend,
                                {site.in.extent, site.out.extent, axis(step.factor.width, options.sigma_x),
                                 axis(step.factor.height, options.sigma_y), options.reduction, options.border,
                                 site.precision})](const Image& in, const Image& out) mutable {
    decimator.run(in, out);
  };
}

}  // namespace phaseline::stages
