#include "physics/retrieval/fit/hologram_fit.hpp"

#include "core/operations.hpp"

namespace phaseline {

Backend::QueuedSum penalise(Backend& backend, const Image& map, const Prior& prior, const Image& gradient,
                            bool add) {
  return with_real(precision_for(map.type()), [&]<class Real>(Real) {
    const auto& [anchor, variation, softness, negativity, confinement, sparsity, faintness] = prior.weights;
    const kernels::Penalties<Real> weights{Real(anchor),     Real(variation),   Real(softness),
                                           Real(negativity), Real(confinement), Real(sparsity),
                                           Real(faintness)};
    const kernels::Penalise<Real> kernel{map, weights, prior.start, prior.support, prior.bias, gradient, add};
    return backend.queue_sum(kernel, map.extent());
  });
}

HologramFit::HologramFit(Backend& backend, const HologramSetup& setup, FitGrid grid, const Observer& observer)
    : backend_(&backend),
      observer_(&observer),
      grid_(std::move(grid)),
      model_(backend, setup, grid_),
      priors_(setup.maps()),
      preconditioners_(setup.maps()),
      unused_tally_(backend) {
  const PixelType real = real_type(setup.precision);
  const Extent pixels = grid_.binned(setup.frame);
  measured_ = backend.allocate(pixels.transposed(), real, setup.count());
  residual_ = backend.allocate(pixels.transposed(), real, setup.count());
  for (const HologramSetup::Hologram& hologram : setup.holograms) zooms_.push_back(hologram.zoom);
  for (const Region& region : grid_.fitted) pixels_ += static_cast<double>(region.extent.area());
  if (grid_.binning() == 1) return;
  const auto bins = [&](int inputs, int outputs) {
    return averaging({inputs, outputs, (grid_.step - 1) / 2, grid_.step});
  };
  binner_.emplace(backend, bins(setup.frame.width, pixels.width), bins(setup.frame.height, pixels.height),
                  setup.precision);
  binned_ = backend.allocate(pixels, real, setup.count());
}

Region HologramFit::fitted(int hologram) const {
  const Region& region = grid_.fitted[hologram];
  return {{region.origin.y, region.origin.x}, region.extent.transposed()};
}

void HologramFit::set_holograms(const Image& frames, const std::vector<Deviation>& deviations) {
  if (binner_) {
    binner_->run(frames, binned_);
  } else {
    binned_ = frames;
  }
  set_deviations(deviations);
}

void HologramFit::set_deviations(const std::vector<Deviation>& deviations) {
  for (int index = 0; index < measured_.frames(); ++index) {
    model_.set_shift(index, deviations[index].shift);
    backend_->launch<kernels::TakeHologram>(measured_.frame(index), binned_.frame(index), fitted(index),
                                            deviations[index].illumination);
  }
}

void HologramFit::set_prior(int map, Prior prior, const kernels::Envelope& envelope) {
  priors_[map] = std::move(prior);
  const Extent extent = grid_.extent;
  auto& [gains, filter] = preconditioners_[map];
  if (!filter) {
    gains = backend_->allocate({extent.height / 2 + 1, extent.width / 2 + 1}, measured_.type(), 1);
    filter = prepare(*backend_, FilterSpec{.frame = extent,
                                           .padding = {extent},
                                           .window = {{}, extent},
                                           .response = GainTable{gains},
                                           .conversion = {kernels::Conversion::Kind::contrast, 1},
                                           .precision = precision_for(measured_.type()),
                                           .takes_contrast = true});
  }
  backend_->launch<kernels::InvertEnvelope>(gains, extent, envelope);
}

Backend::QueuedSum HologramFit::subtract_measured() {
  const Image all = as_one_frame(residual_);
  return backend_->queue_sum<kernels::Misfit>(all.extent(), all, as_one_frame(measured_));
}

double HologramFit::compare(const Image& maps) {
  observer_->heed_stop();
  model_.forward(maps, residual_);
  return misfit_ = std::sqrt(subtract_measured()()[0] / pixels_);
}

Backend::QueuedSum HologramFit::compare_and_return(const Image& maps, const Image& gradient) {
  observer_->heed_stop();
  if (model_.try_round_trip(maps, measured_, residual_, gradient)) {
    const Image all = as_one_frame(residual_);
    return backend_->queue_sum<kernels::Squares>(all.extent(), all);
  }
  model_.forward(maps, residual_);
  Backend::QueuedSum squares = subtract_measured();
  observer_->heed_stop();
  model_.adjoint(maps, residual_, gradient);
  return squares;
}

std::function<double()> HologramFit::evaluate(const Image& maps, const Image& gradient) {
  const Backend::QueuedSum squares = compare_and_return(maps, gradient);
  std::vector<Backend::QueuedSum> penalties(maps.frames());
  for (int map = 0; map < maps.frames(); ++map)
    penalties[map] = penalise(*backend_, maps.frame(map), priors_[map], gradient.frame(map), true);
  return [this, squares, penalties] {
    double value = squares()[0] / 2;
    misfit_ = std::sqrt(2 * value / pixels_);
    for (const Backend::QueuedSum& penalty : penalties) value += penalty()[0];
    return value;
  };
}

void HologramFit::precondition(const Image& in, const Image& out) {
  for (int map = 0; map < in.frames(); ++map)
    preconditioners_[map].filter->run(in.frame(map), {}, out.frame(map), unused_tally_);
}

kernels::FlatError HologramFit::illumination_error(int hologram) const {
  const Region region = fitted(hologram);
  const kernels::Sums moments =
      backend_->sum<kernels::ResidualMoments>(region.extent, residual_.frame(hologram), region);
  kernels::FlatError error{};
  for (std::size_t k = 0; k < error.size(); ++k)
    error[k] =
        -moments[k] / (kernels::Quadratics<double>::power[k] * static_cast<double>(region.extent.area()));
  return error;
}

Shift HologramFit::shift_error(int hologram) const {
  using Term = kernels::ShiftEquations<float>;
  const Region region = fitted(hologram);
  if (std::min(region.extent.width, region.extent.height) < 3) return {};
  const kernels::Sums sums = backend_->sum<kernels::ShiftEquations>(
      {region.extent.width - 2, region.extent.height - 2}, residual_.frame(hologram),
      measured_.frame(hologram), region.origin);
  // The extra curvature keeps the step finite along a straight fibre.
  const double damping = 0.01 * (sums[Term::xx] + sums[Term::yy]);
  const double xx = sums[Term::xx] + damping;
  const double yy = sums[Term::yy] + damping;
  const double xy = sums[Term::xy];
  const double determinant = xx * yy - xy * xy;
  if (!(determinant > 0)) return {};
  const auto in_pixels = [&](double step) {
    return std::clamp(step / determinant, -0.5, 0.5) * grid_.binning() / zooms_[hologram];
  };
  // The images are transposed.
  return {in_pixels(xx * sums[Term::y_residual] - xy * sums[Term::x_residual]),
          in_pixels(yy * sums[Term::x_residual] - xy * sums[Term::y_residual])};
}

void HologramFit::write_residuals(const Image& out, Offset origin) const {
  const Region part{{origin.y, origin.x}, out.extent().transposed()};
  paste(*backend_, residual_, out, {.from = part, .weight = -1, .transpose = true});
}

}  // namespace phaseline
