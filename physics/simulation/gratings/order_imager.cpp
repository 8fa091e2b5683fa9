#include "physics/simulation/gratings/order_imager.hpp"

#include "core/operations.hpp"
#include "physics/simulation/gratings/order_kernels.hpp"

namespace phaseline {
namespace {

DecimationSpec pixel_decimation(const SimulationPlan& plan) {
  const Sampling& sampling = plan.sampling;
  return {.input = sampling.window.extent,
          .output = sampling.tile,
          .x = {sampling.per_pixel.width, sampling.blur_margin.x, sampling.psf_sigma[0]},
          .y = {sampling.per_pixel.height, sampling.blur_margin.y, sampling.psf_sigma[1]},
          .precision = plan.experiment.numerics.precision};
}

/// What a sample's width leaves of a frequency, which its value at the centre leaves out. Zero for one that
/// the grid cannot carry.
double mean_over_sample(PlaneVector frequency, Lengths step) {
  double mean = 1;
  for (const double cycles : {frequency[0] * step.x.value(), frequency[1] * step.y.value()}) {
    if (std::abs(cycles) >= 0.5) return 0;
    mean *= sinc(cycles);
  }
  return mean;
}

/// A point of the source moves the sample's image and the fringes together. For a Gaussian source, their sum
/// is the blurred image at an imaginary offset of 2πσ²Λζ, with σ its angle. In samples.
PlaneVector source_offset_of(const SimulationPlan& plan, const OrderTerm& term) {
  const Source& source = plan.experiment.source;
  if (!source.distance || source.spot) return {};
  const PlaneVector lever = plan.orders->lever(term, -HUGE_VAL);
  const auto along = [&](Length Lengths::*axis, double own) {
    return 2 * kernels::pi * std::pow(in(source.size.*axis, *source.distance) / fwhm_per_sigma, 2) * own *
           in(plan.experiment.geometry().effective_distance(), plan.sampling.step.*axis);
  };
  return {along(&Lengths::x, lever[0]), along(&Lengths::y, lever[1])};
}

}  // namespace

OrderImager::OrderImager(Backend& queue, const SimulationPlan& plan, Timings* timings,
                         const Observer* observer)
    : queue_(&queue),
      plan_(&plan),
      timings_(timings),
      observer_(observer),
      precision_(plan.experiment.numerics.precision),
      maps_(queue, plan, timings),
      depths_(plan.layer_materials.size()),
      to_pixels_(queue, pixel_decimation(plan)) {
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  for (const OpticPlane& plane : plan.planes)
    std::fill_n(depths_.begin() + plane.first_layer, plane.layers, scaled_depth(experiment, plane.z).value());

  const std::vector<OrderTerm>& terms = plan.orders->terms();
  std::vector<std::vector<std::complex<double>>> of_terms(terms.size());
  double signal = 0;
  double squares = 0;
  for (const Line& line : plan.beam.lines()) {
    const std::vector<std::complex<double>> own = plan.orders->amplitudes(terms, line.energy);
    for (std::size_t i = 0; i < terms.size(); ++i)
      of_terms[i].push_back(own[i] * line.photons * (i == 0 ? 1.0 : 2.0) *
                            mean_over_sample(terms[i].frequency, sampling.step));
    signal += of_terms[0].back().real();
    squares += of_terms[0].back().real() * experiment.detector.quanta_per_photon(line.energy);
  }
  if (signal > 0) relative_quantum_ = squares / signal / plan.mean_quantum();
  for (std::size_t i = 0; i < terms.size(); ++i) add_term(terms[i], of_terms[i]);
  deflection_weights_ = deflection_weights();

  const Extent window = sampling.window.extent;
  const Lengths blur = source_blur(experiment);
  const double per_fwhm = 1 / (fwhm_per_sigma * experiment.geometry().magnification());
  if ((blur.x + blur.y).value() > 0) {
    source_blur_ = Decimator(queue, {.input = window,
                                     .output = window,
                                     .x = {.sigma = per_fwhm * in(blur.x, sampling.step.x)},
                                     .y = {.sigma = per_fwhm * in(blur.y, sampling.step.y)},
                                     .precision = precision_});
  }
  const PixelType real = real_type(precision_);
  const auto harmonics = static_cast<int>(steppings_.size());
  if (experiment.source.magnet)
    profiles_ = queue.allocate({sampling.grid.height, static_cast<int>(plan.beam.lines().size())}, real, 1);
  slopes_ = queue.allocate(window, real, plan.layers());
  deflection_ = queue.allocate(window, real, 2);
  envelope_ = queue.allocate(window, real, 2);
  landed_ = queue.allocate(window, real, 2);
  tile_ = queue.allocate(sampling.tile, real, 2);
  harmonics_ = queue.allocate(sampling.detector, real, 2 * harmonics);
  factors_ = queue.allocate({2, harmonics}, real, 1);
}

Image OrderImager::upload_reals(const std::vector<double>& values) const {
  if (values.empty()) return {};
  return upload(*queue_, from_doubles(values, {static_cast<int>(values.size()), 1}, precision_));
}

void OrderImager::add_term(const OrderTerm& term, const std::vector<std::complex<double>>& amplitudes) {
  const Lengths step = plan_->sampling.step;
  const std::size_t layers = depths_.size();
  std::vector<PlaneVector> levers;
  std::vector<double> weights(2 * layers * layers);
  for (std::size_t layer = 0; layer < layers; ++layer) {
    const PlaneVector lever = levers.emplace_back(plan_->orders->lever(term, depths_[layer]));
    weights[2 * (layer * layers + layer)] = lever[0] / in(step.x, units::um);
    weights[2 * (layer * layers + layer) + 1] = lever[1] / in(step.y, units::um);
  }
  std::vector<double> interactions;
  for (const Line& line : plan_->beam.lines()) {
    for (std::size_t layer = 0; layer < layers; ++layer) {
      const Material& material = plan_->experiment.materials[plan_->layer_materials[layer]].material;
      const OpticalConstants constants = material.at(line.energy);
      const InverseLength loss =
          attenuation_coefficient(constants.beta, line.energy) +
          material.scattering(line.energy, wavelength_of(line.energy) * length_of(levers[layer]));
      // The rays turn by α = -δ∇t, so the term by -Λ·α turns.
      interactions.insert(interactions.end(), {-(loss * units::um) / std::numbers::ln2, constants.delta});
    }
  }
  const auto harmonic = std::ranges::find(steppings_, term.stepping) - steppings_.begin();
  if (harmonic == std::ssize(steppings_)) steppings_.push_back(term.stepping);
  terms_.push_back({term.frequency, source_offset_of(*plan_, term), static_cast<int>(harmonic),
                    upload_reals(weights), upload_factors(*queue_, amplitudes, precision_),
                    upload_reals(interactions)});
}

/// How many samples the rays move on their way to the detector, with the mean δ of the beam.
Image OrderImager::deflection_weights() const {
  const Lengths step = plan_->sampling.step;
  const std::size_t layers = depths_.size();
  std::vector<double> weights(4 * layers);
  for (std::size_t layer = 0; layer < layers; ++layer) {
    double delta = 0;
    for (const Line& line : plan_->beam.lines())
      delta += line.photons *
               plan_->experiment.materials[plan_->layer_materials[layer]].material.at(line.energy).delta;
    const Length moved =
        -delta * (plan_->experiment.geometry().effective_distance() - depths_[layer] * units::m);
    weights[2 * layer] = in(moved, step.x) / in(step.x, units::um);
    weights[2 * (layers + layer) + 1] = in(moved, step.y) / in(step.y, units::um);
  }
  return upload_reals(weights);
}

void OrderImager::form(const Term& term, const Moment& moment) {
  const Sampling& sampling = plan_->sampling;
  const Offset origin = sampling.window.origin;
  const auto layers = static_cast<int>(depths_.size());
  const SampleGrid grid = sampling.grid_of(moment.tile);
  with_real(precision_, [&]<class Real>(Real) {
    queue_->launch<kernels::WeighGradients>(slopes_, maps_.image(), origin, layers, term.levers, 1e6);
    queue_->launch(
        kernels::SumOverSpectrum<Real>{.out = envelope_,
                                       .thickness = maps_.image(),
                                       .origin = origin,
                                       .slopes = slopes_,
                                       .layers = layers,
                                       .lines = static_cast<int>(plan_->beam.lines().size()),
                                       .amplitudes = term.amplitudes.data<kernels::Complex<Real>>(),
                                       .interactions = term.interactions.data<kernels::Interaction<Real>>(),
                                       .profiles = profiles_},
        envelope_.extent());
  });
  queue_->launch<kernels::Deflect>(landed_, envelope_, deflection_);
  if (source_blur_) source_blur_->run(landed_, landed_);
  const PlaneVector turns{term.frequency[0] * grid.step.x.value(), term.frequency[1] * grid.step.y.value()};
  const double start = dot_of({origin.x + 0.5 - grid.axis_x, origin.y + 0.5 - grid.axis_y}, turns);
  queue_->launch<kernels::Modulate>(envelope_.frame(0), landed_, term.source_offset, start, turns);
  to_pixels_.run(envelope_, tile_);
}

void OrderImager::expose(const Moment& moment, double weight, bool add) {
  const Sampling& sampling = plan_->sampling;
  if (moment.has_sample && plan_->truth_layers > 0) {
    maps_.show_sample(moment);
  } else {
    maps_.clear_sample();
  }
  for (int plane = 0; plane < std::ssize(plan_->planes); ++plane) maps_.show_optics(plane, moment);
  if (!profiles_.empty()) {
    const SampleGrid grid = sampling.grid_of(moment.tile);
    const Length top = (0.5 - grid.axis_y) * grid.step.y - moment.beam_height;
    const Image table = from_doubles(plan_->beam.vertical_profiles(top, grid.step.y, grid.extent.height),
                                     profiles_.extent(), precision_);
    queue_->copy(table, profiles_);
    queue_->wait();
  }
  timed(timings_, "diffraction orders", *queue_, [&] {
    // At a rim the slope has no bound, and a deflection of over a pixel is no small one.
    const double farthest = std::min(sampling.per_pixel.width, sampling.per_pixel.height);
    queue_->launch<kernels::WeighGradients>(deflection_, maps_.image(), sampling.window.origin,
                                            static_cast<int>(depths_.size()), deflection_weights_, farthest);
    int begun = 0;
    for (const Term& term : terms_) {
      if (observer_ != nullptr) observer_->heed_stop();
      form(term, moment);
      paste(*queue_, tile_, harmonics_.slice(2 * term.harmonic, 2),
            {.to = moment.tile, .weight = weight, .add = add || term.harmonic < begun});
      begun = std::max(begun, term.harmonic + 1);
    }
  });
}

void OrderImager::read(Lengths step, const Image& signal) {
  std::vector<double> factors;
  for (const PlaneVector& stepping : steppings_) {
    const double phase = -2 * kernels::pi * dot_of(stepping, {step.x.value(), step.y.value()});
    factors.insert(factors.end(), {std::cos(phase), std::sin(phase)});
  }
  const Image table = from_doubles(factors, factors_.extent(), precision_);
  queue_->copy(table, factors_);
  queue_->wait();
  queue_->launch<kernels::SumHarmonics>(signal, harmonics_, factors_);
}

Image OrderImager::truth(const Moment& moment) {
  maps_.show_sample(moment);
  return maps_.image().slice(0, plan_->truth_layers);
}

}  // namespace phaseline
