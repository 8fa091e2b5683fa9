#include "physics/simulation/simulator.hpp"

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/detectors/detection_kernels.hpp"

namespace phaseline {
namespace {

/// From the imager's window to a tile's pixels, both transposed, with or without the detector's blur.
Decimator window_decimator(Backend& queue, const SimulationPlan& plan, std::array<double, 2> psf_sigma) {
  const Sampling& sampling = plan.sampling;
  const Numerics& numerics = plan.experiment.numerics;
  return {queue,
          {.input = sampling.window.extent.transposed(),
           .output = sampling.tile.transposed(),
           .x = {sampling.per_pixel.height, sampling.blur_margin.y,
                 std::hypot(psf_sigma[1], sampling.source_sigma[1])},
           .y = {sampling.per_pixel.width, sampling.blur_margin.x,
                 std::hypot(psf_sigma[0], sampling.source_sigma[0])},
           .border = numerics.padded ? Border::edge : Border::periodic,
           .precision = numerics.precision}};
}

}  // namespace

int frames_per_look(const Experiment& experiment, Exposure::Kind kind) {
  constexpr int all = std::numeric_limits<int>::max();
  const ScanPlan& scan = experiment.scan;
  const bool steps_wave = scan.stepping && experiment.numerics.gratings != GratingModel::orders;
  if (steps_wave || experiment.optics_move() || (experiment.source.magnet && experiment.source.drift.moves()))
    return 1;
  if (kind == Exposure::Kind::flat) return all;
  if (std::ranges::any_of(experiment.sample, &Body::moves) || (scan.turns() && scan.continuous)) return 1;
  return scan.turns() || scan.wobbles() ? scan.steps() : all;
}

Exposure Exposure::numbered(int number, const ScanPlan& scan) {
  if (number < scan.darks) return {Exposure::Kind::dark, number};
  if (number < scan.darks + scan.flats) return {Exposure::Kind::flat, number - scan.darks};
  return {Exposure::Kind::projection, number - scan.darks - scan.flats};
}

Simulator::Simulator(Backend& queue, const SimulationPlan& plan, Extras extras, Timings* timings,
                     const Observer* observer)
    : queue_(&queue),
      plan_(&plan),
      timings_(timings),
      to_pixels_(window_decimator(queue, plan, plan.sampling.psf_sigma)),
      projection_tally_(queue),
      reference_tally_(queue) {
  const Sampling& sampling = plan.sampling;
  const Detector& detector = plan.experiment.detector;
  const Extent per_pixel = sampling.per_pixel;
  const Precision precision = plan.experiment.numerics.precision;
  const PixelType real = real_type(precision);
  require(!extras.wavefield || (plan.beam.lines().size() <= 1 && sampling.time_steps <= 1),
          "a wave field exists for one energy and one moment only, and this experiment has several");
  if (plan.orders) {
    require(!extras.fine && !extras.wavefield,
            "a sum of diffraction orders has no wave and no fine intensity to save; set simulation.gratings "
            "to wave");
    order_imager_.emplace(queue, plan, timings, observer);
  } else {
    imager_.emplace(queue, plan, extras.wavefield, timings, observer);
    if (plan.experiment.sample_scatters()) scatter_blur_.emplace(queue, plan);
  }
  if (detector.psf_tail)
    tail_blur_.emplace(queue, detector, sampling.detector, !plan.experiment.numerics.padded, precision);

  tile_ = queue.allocate(sampling.tile, real, std::max(plan.truth_layers, 2));
  signal_ = queue.allocate(sampling.detector, real, 1);
  image_ = queue.allocate(sampling.detector, real, 1);
  if (std::holds_alternative<ScintillatorSensor>(detector.sensor) && detector.noise) {
    const std::array psf_px{sampling.psf_sigma[0] / per_pixel.width,
                            sampling.psf_sigma[1] / per_pixel.height};
    photon_noise_.emplace(queue, sampling.detector, psf_px, plan.mean_quantum(),
                          !plan.experiment.numerics.padded, precision);
    to_absorbed_ = window_decimator(queue, plan, {0, 0});
    absorbed_ = queue.allocate(sampling.detector, real, plan.needs_squares() ? 2 : 1);
  }
  if (plan.truth_layers > 0) {
    truth_to_pixels_ = Decimator(queue, {.input = sampling.grid,
                                         .output = sampling.tile,
                                         .x = {per_pixel.width, sampling.first_sample().x},
                                         .y = {per_pixel.height, sampling.first_sample().y},
                                         .precision = precision});
    truth_ = queue.allocate(sampling.detector, real, plan.truth_layers);
  }
  if (extras.fine) fine_ = queue.allocate(sampling.samples_of(sampling.detector), real, 1);
  if (extras.wavefield)
    wavefield_ = queue.allocate(sampling.samples_of(sampling.detector), complex_type(precision), 1);
}

void Simulator::decimate_into(Decimator& decimator, const Image& in, const Image& out,
                              const PasteOptions& where) {
  if (out.extent() == tile_.extent() && where.weight == 1 && !where.transpose) return decimator.run(in, out);
  const Image part =
      tile_.slice(0, in.frames()).reshaped(where.transpose ? tile_.extent().transposed() : tile_.extent());
  decimator.run(in, part);
  paste(*queue_, part, out, where);
}

void Simulator::keep_extras(const Image& coherent, PasteOptions where) {
  const Sampling& sampling = plan_->sampling;
  const Extent samples = sampling.samples_of(sampling.tile);
  where.to = {where.to.x * sampling.per_pixel.width, where.to.y * sampling.per_pixel.height};
  if (!wavefield_.empty())
    paste(*queue_, imager_->wave(), wavefield_,
          {.from = Region{sampling.first_sample(), samples}, .to = where.to});
  where.from = Region{{sampling.blur_margin.y, sampling.blur_margin.x}, samples.transposed()};
  if (!fine_.empty()) paste(*queue_, coherent.frame(0), fine_, where);
}

void Simulator::expose_wave(const Moment& moment, double weight, bool add) {
  const PasteOptions from_window{.to = moment.tile, .weight = weight, .add = add, .transpose = true};
  const Image& intensity = imager_->partially_coherent(moment);
  timed(timings_, "detect", *queue_,
        [&] { decimate_into(to_pixels_, intensity.frame(0), signal_, from_window); });
  if (photon_noise_)
    timed(timings_, "detect", *queue_,
          [&] { decimate_into(*to_absorbed_, intensity, absorbed_, from_window); });
  if (moment.has_sample && (!fine_.empty() || !wavefield_.empty()))
    keep_extras(plan_->coherence.is_plain_blur() ? intensity : imager_->coherent(moment), from_window);
}

void Simulator::expose_moment(const Moment& moment, double weight, bool add) {
  imager_ ? expose_wave(moment, weight, add) : order_imager_->expose(moment, weight, add);
  if (!moment.has_sample || truth_.empty()) return;
  const Image thickness = imager_ ? imager_->truth(moment) : order_imager_->truth(moment);
  timed(timings_, "ground truth", *queue_, [&] {
    decimate_into(*truth_to_pixels_, thickness, truth_, {.to = moment.tile, .weight = weight, .add = add});
  });
}

void Simulator::expose(Exposure exposure, const Beam::State& beam) {
  const Experiment& experiment = plan_->experiment;
  const bool has_sample = exposure.kind == Exposure::Kind::projection;
  const int moments = has_sample || experiment.optics_move() ? plan_->sampling.time_steps : 1;
  const int projection = has_sample ? exposure.index : exposure.index % experiment.scan.projections;
  const Lengths step = experiment.step_of(exposure.index, !has_sample);
  for (const Offset& tile : plan_->sampling.tiles()) {
    if (imager_ && has_sample && projection % 64 == 0) imager_->measure_phase_steps();
    for (int moment = 0; moment < moments; ++moment)
      expose_moment({tile, projection, has_sample, (moment + 0.5) / moments, beam.centre.y, step},
                    1.0 / moments, moment > 0);
  }
  if (scatter_blur_ && has_sample)
    timed(timings_, "dark field", *queue_, [&] { scatter_blur_->run(signal_, truth_); });
}

void Simulator::read_orders(Exposure exposure) {
  order_imager_->read(plan_->experiment.step_of(exposure.index, exposure.kind == Exposure::Kind::flat),
                      signal_);
  // These only set the size of the noise, for which the blurred signal will do.
  for (int power = 0; power < absorbed_.frames(); ++power)
    paste(*queue_, signal_, absorbed_.frame(power),
          {.weight = std::pow(order_imager_->relative_quantum(), power)});
}

kernels::Illumination Simulator::illumination(const Beam::State& beam) const {
  const Lengths pixel = plan_->experiment.sample_pixel_size();
  const Lengths fwhm = plan_->experiment.source.profile;
  const Extent detector = plan_->sampling.detector;
  const auto centre = [&](Length shift, Length step, int pixels) {
    return pixels / 2.0 + in(shift, step) - 0.5;
  };
  const auto inverse_sigma = [&](Length width, Length step) {
    return width.value() > 0 ? fwhm_per_sigma * in(step, width) : 0;
  };
  return {plan_->beam.quanta() * beam.brightness, centre(beam.centre.x, pixel.x, detector.width),
          centre(beam.centre.y, pixel.y, detector.height) - plan_->sampling.rows_off_axis,
          inverse_sigma(fwhm.x, pixel.x), inverse_sigma(fwhm.y, pixel.y)};
}

Beam::State Simulator::beam_during(Exposure exposure) const {
  const bool has_sample = exposure.kind == Exposure::Kind::projection;
  return plan_->beam.state(exposure.index + (has_sample ? plan_->experiment.scan.flats : 0));
}

void Simulator::run(Exposure exposure) {
  const Experiment& experiment = plan_->experiment;
  if (exposure.kind != Exposure::Kind::dark) {
    const std::pair look(exposure.kind, exposure.index / frames_per_look(experiment, exposure.kind));
    const bool is_new = std::exchange(look_, look) != look;
    if (is_new) expose(exposure, beam_during(exposure));
    if (order_imager_) read_orders(exposure);
    if (tail_blur_ && (is_new || order_imager_)) tail_blur_->run(signal_);
  }
  detect(exposure, experiment.numerics.seed);
}

void Simulator::detect(Exposure exposure, std::optional<std::uint64_t> seed) {
  const bool lit = exposure.kind != Exposure::Kind::dark;
  kernels::Readout readout = plan_->experiment.detector.readout(plan_->experiment.counts());
  if (!seed) readout.noisy = readout.rounds = false;
  // Each kind has its own numbers, so that more flats do not change the noise of the projections.
  const kernels::NoiseKey key{seed.value_or(0), static_cast<std::uint32_t>(exposure.kind) << 30U |
                                                    static_cast<std::uint32_t>(exposure.index)};
  timed(timings_, "detect", *queue_, [&] {
    const DeviceTally& tally =
        exposure.kind == Exposure::Kind::projection ? projection_tally_ : reference_tally_;
    const kernels::Illumination light = illumination(beam_during(exposure));
    const Image noise = lit && seed && photon_noise_ ? photon_noise_->draw(absorbed_, light, key) : Image();
    if (tail_blur_ && !noise.empty()) tail_blur_->run(noise);
    queue_->launch<kernels::Detect>(image_, lit ? signal_ : Image(), noise, light, readout, key, tally.get());
  });
}

kernels::Tally Simulator::tally() const {
  kernels::Tally total = projection_tally_.read();
  total.include_counts(reference_tally_.read());
  return total;
}

void Simulator::require_finite() const {
  require(tally().not_finite == 0,
          "the simulated image is not finite: a flux, size or optical constant is beyond the range of the "
          "arithmetic; check their values and units");
}

}  // namespace phaseline
