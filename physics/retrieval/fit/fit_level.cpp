#include "physics/retrieval/fit/fit_level.hpp"

#include "core/decimation.hpp"
#include "core/kernels/image_kernels.hpp"

namespace phaseline {
namespace {

// The constants are chosen; scripts/fits/holography.py shows what they give. Weights are in curvatures.

/// The weight of total variation is this times the noise times √curvature. That of a frame without noise
/// follows the least.
constexpr double variation_per_noise = 0.17;
constexpr double least_noise = 0.002;
/// The σ, in lengths √(λz), beyond which total variation is kept from flattening the object.
constexpr double fresnel_lengths_unbiased = 0.5;

/// The envelope is only a mean of the Hessian, so a whole step nearly always overshoots.
constexpr double share_of_first_step = 1.0 / 3;

struct MapWeights {
  /// On variation_per_noise.
  double variation;
  /// The step from pixel to pixel below which total variation is rounded off.
  double softness;
  double negativity;
  double confinement;
};

/// The absorption is a small fraction of the phase, and the holograms hold it firmly at all frequencies.
constexpr std::array<MapWeights, 2> map_weights{
    {{.variation = 1, .softness = 0.01, .negativity = 0.005, .confinement = 0.1},
     {.variation = 5, .softness = 0.002, .negativity = 0.1, .confinement = 1}}};

/// The weight that ties the absorption to δ/β, round by round. If it were free from the start, it would stand
/// in for a phase that is still wrong, and stay there.
constexpr std::array absorption_anchors{3.0, 1.0, 0.3, 0.1, 0.03, 0.01};

}  // namespace

int FitLevel::images(const HologramSetup& setup) {
  // For each hologram its waves, and its images with their scratch; for each map its own and the minimiser's.
  return setup.count() * (2 * static_cast<int>(setup.spectrum.size()) + 5) +
         setup.maps() * (Lbfgs::images(history) + 5) + 4;
}

FitLevel::FitLevel(Backend& backend, const HologramSetup& setup, const FitGrid& grid,
                   NonlinearOptions options, const Observer& observer)
    : backend_(&backend),
      setup_(setup),
      options_(options),
      fit_(backend, setup, grid, observer),
      maps_(backend.allocate(grid.extent, real_type(setup.precision), setup.maps())),
      bias_(backend.allocate(grid.extent, maps_.type(), setup.maps())),
      scratch_(backend.allocate(grid.extent, maps_.type(), 1)),
      minimiser_(backend, maps_, history, share_of_first_step),
      from_frame_(regridder(backend, grid_of_frame(setup.frame), grid, setup.precision)),
      to_frame_(regridder(backend, grid, grid_of_frame(setup.frame), setup.precision)),
      smoother_(make_smoother()) {
  if (setup.free_absorption) tied_absorption_ = backend.allocate(grid.extent, maps_.type(), 1);
}

FitLevel::Smoother FitLevel::make_smoother() const {
  const Extent grid = maps_.extent();
  const kernels::Chirp chirp = setup_.mean_chirp();
  const auto sigma = [&](double own) {
    return std::max(fresnel_lengths_unbiased * std::sqrt(own / kernels::pi), 4.0) / step();
  };
  const auto nodes = [&](int size, double own) {
    return std::max(static_cast<int>(size / std::max(sigma(own), 1.0)), 1);
  };
  const Extent coarse{nodes(grid.width, chirp.x), nodes(grid.height, chirp.y)};
  return {
      {*backend_, detection(Positions::spanning(grid.width, coarse.width), sigma(chirp.x), Border::periodic),
       detection(Positions::spanning(grid.height, coarse.height), sigma(chirp.y), Border::periodic),
       setup_.precision},
      backend_->allocate(coarse, maps_.type(), 1),
      {*backend_, interpolation(Positions::spanning(coarse.width, grid.width)),
       interpolation(Positions::spanning(coarse.height, grid.height)), setup_.precision}};
}

Region FitLevel::frame_on_grid() const {
  return {fit_.grid().origin,
          {static_cast<int>(setup_.frame.width / step()), static_cast<int>(setup_.frame.height / step())}};
}

void FitLevel::start(const FitLevel& coarser) {
  if (!from_coarser_)
    from_coarser_ = regridder(*backend_, coarser.fit_.grid(), fit_.grid(), setup_.precision);
  from_coarser_->run(coarser.maps_, maps_);
}

void FitLevel::set_support(const Image& support) {
  if (support.empty()) return;
  if (support_.empty()) support_ = backend_->allocate(maps_.extent(), maps_.type(), 1);
  from_frame_.run(support, support_);
}

double FitLevel::curvature() const {
  // The mean of (2 sin χ)² is 2, and the samples of a pixel share that.
  return 2 * setup_.count() * std::pow(std::min(step(), 1.0), 2);
}

Prior FitLevel::common_prior(int map, const FitConditions& conditions) {
  const MapWeights& own = map_weights.at(map);
  const double fineness = std::min(step(), 1.0);
  const int binning = fit_.grid().binning();
  const double variation =
      options_.tv_weight
          ? *options_.tv_weight * fineness / binning
          : variation_per_noise *
                std::max(std::max(conditions.noise, conditions.caution) / binning, least_noise) *
                std::sqrt(curvature());
  Prior prior{{.variation = own.variation * variation, .softness = own.softness * fineness}};
  if (conditions.rounds > 0) {
    // The holograms hardly hold the slowest variations, so total variation would sink a smooth object by
    // tenths of a radian. The smooth part of its pull is given back: a Bregman iteration (Osher et al.,
    // Multiscale Model. Simul. 4, 460, 2005) on those frequencies alone.
    penalise(*backend_, maps_.frame(map), prior, scratch_, false);
    smoother_.down.run(scratch_, smoother_.coarse);
    smoother_.up.run(smoother_.coarse, bias_.frame(map));
    prior.bias = bias_.frame(map);
  }
  if (options_.non_negative) prior.weights.negativity = own.negativity * curvature();
  if (!conditions.support.empty()) {
    prior.weights.confinement = own.confinement * curvature();
    prior.support = support_;
  }
  return prior;
}

kernels::Envelope FitLevel::common_envelope(const Prior& prior) const {
  const double per_cycle = std::pow(2 * kernels::pi, 2);
  const auto blur = [&](Length Lengths::*axis) {
    // A pixel that is wider than a sample adds its own.
    double variance = std::max(1 - step() * step(), 0.0) / 12;
    for (const HologramSetup::Hologram& hologram : setup_.holograms)
      variance += std::pow(in(hologram.blur.*axis, setup_.pixel.*axis) / fwhm_per_sigma, 2) / setup_.count();
    return per_cycle * variance / (step() * step());
  };
  // Total variation is as stiff as its softness allows only where the map is level.
  constexpr double level_share = 0.3;
  constexpr double least_smoothing = 0.03;
  return {.strength = 2 * curvature(),
          .blur = {blur(&Lengths::x), blur(&Lengths::y)},
          .smoothing = level_share * per_cycle * prior.weights.variation / prior.weights.softness +
                       least_smoothing * curvature()};
}

void FitLevel::set_phase_prior(const FitConditions& conditions) {
  Prior prior = common_prior(0, conditions);
  if (const auto& background = conditions.background) {
    // The less even the empty beam is in the start, the worse is the flat, and the more the background has to
    // be held. Held as firmly everywhere, it would eat the skirts of a smooth object.
    const double least = background->depth * BackgroundFit::least_tolerance;
    const double unevenness = background->tolerance / least;
    prior.weights.sparsity = std::min(1e-3 * unevenness * unevenness, 0.04) * curvature();
    prior.weights.faintness = least * std::sqrt(unevenness);
  }
  kernels::Envelope envelope = common_envelope(prior);
  const kernels::Chirp chirp = setup_.mean_chirp();
  envelope.floor = setup_.free_absorption ? 0 : setup_.kappa;
  envelope.chirp = {chirp.x / (step() * step()), chirp.y / (step() * step())};
  envelope.ceiling = std::sqrt(0.5);
  envelope.damping = (conditions.rounds == 0 ? 1e-2 : 1e-3) * curvature();
  fit_.set_prior(0, prior, envelope);
}

void FitLevel::set_absorption_prior(const FitConditions& conditions) {
  Prior prior = common_prior(1, conditions);
  backend_->launch<kernels::Combine>(tied_absorption_, setup_.kappa, maps_, 0.0, maps_);
  prior.start = tied_absorption_;
  prior.weights.anchor =
      absorption_anchors.at(std::min<std::size_t>(conditions.rounds, absorption_anchors.size() - 1)) *
      curvature();
  kernels::Envelope envelope = common_envelope(prior);
  envelope.floor = 1;
  envelope.damping = prior.weights.anchor;
  fit_.set_prior(1, prior, envelope);
}

FitLevel::Round FitLevel::improve(const FitConditions& conditions, int iterations) {
  set_phase_prior(conditions);
  if (setup_.free_absorption) set_absorption_prior(conditions);
  backend_->copy(maps_.frame(0), scratch_);
  const int steps = minimiser_.run(fit_, maps_, iterations);

  using Term = kernels::Difference<float>;
  const Region frame = frame_on_grid();
  const kernels::Sums sums = backend_->sum<kernels::Difference>(frame.extent, maps_, scratch_, frame.origin);
  const auto samples = static_cast<double>(frame.extent.area());
  const double offset =
      conditions.background || !conditions.support.empty() ? 0 : sums[Term::total] / samples;
  return {.iterations = steps,
          .change = std::sqrt(std::max(sums[Term::squares] / samples - offset * offset, 0.0)),
          .was_wary = (step() <= 1 && conditions.caution > std::max(conditions.noise, least_noise)) ||
                      conditions.rounds < (setup_.free_absorption ? std::ssize(absorption_anchors) - 1 : 1)};
}

double FitLevel::steep_share(double radians) const {
  const Extent pairs{maps_.width() - 1, maps_.height() - 1};
  return backend_->sum<kernels::Jumps>(pairs, maps_, radians)[0] /
         static_cast<double>(frame_on_grid().extent.area());
}

}  // namespace phaseline
