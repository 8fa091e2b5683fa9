#include "physics/simulation/simulator.hpp"

#include "core/error.hpp"
#include "core/operations.hpp"
#include "physics/detectors/detection_kernels.hpp"

namespace phaseline {
namespace {

bool is_static(const SimulationPlan& plan, Exposure::Kind kind) {
  const Experiment& experiment = plan.experiment;
  if (plan.sampling.tile != plan.sampling.detector) return false;
  if (experiment.source.magnet && experiment.source.drift.moves()) return false;
  if (kind == Exposure::Kind::flat) return true;
  return !experiment.scan.turns() && std::ranges::none_of(plan.bodies, &Body::moves);
}

}  // namespace

Exposure Exposure::numbered(int number, const ScanPlan& scan) {
  if (number < scan.darks) return {Exposure::Kind::dark, number};
  if (number < scan.darks + scan.flats) return {Exposure::Kind::flat, number - scan.darks};
  return {Exposure::Kind::projection, number - scan.darks - scan.flats};
}

Simulator::Simulator(Backend& queue, const SimulationPlan& plan, Extras extras, Timings* timings)
    : queue_(&queue),
      plan_(&plan),
      timings_(timings),
      imager_(queue, plan, extras.wavefield, timings),
      absorbs_first_(std::holds_alternative<ScintillatorSensor>(plan.experiment.detector.sensor) &&
                     plan.experiment.detector.noise),
      projection_tally_(queue),
      reference_tally_(queue),
      phase_steps_(queue) {
  const Sampling& sampling = plan.sampling;
  const Extent window = sampling.window.extent;
  const int factor = sampling.supersampling;
  const Precision precision = plan.experiment.numerics.precision;
  const PixelType real = real_type(precision);
  const int orders = plan.needs_squares() ? 2 : 1;
  const Border border = plan.experiment.numerics.padded ? Border::edge : Border::periodic;
  require(!extras.wavefield || (plan.beam.lines().size() <= 1 && sampling.time_steps <= 1),
          "a wave field exists for one energy and one moment only, and this experiment has several");

  const auto decimator = [&](DecimationSpec spec) {
    spec.precision = precision;
    return Decimator(queue, spec);
  };
  const auto [source_x, source_y] = sampling.source_sigma;
  const auto [psf_x, psf_y] = sampling.psf_sigma;
  if (absorbs_first_) absorbed_ = queue.allocate(window, real, 1);
  if (absorbs_first_ && (source_x != 0 || source_y != 0))
    source_blur_ =
        decimator({window, window, {.sigma = source_x}, {.sigma = source_y}, Reduction::mean, border});
  const Offset margin = sampling.blur_margin;
  const DecimationAxis along_x{factor, margin.x, absorbs_first_ ? psf_x : std::hypot(psf_x, source_x)};
  const DecimationAxis along_y{factor, margin.y, absorbs_first_ ? psf_y : std::hypot(psf_y, source_y)};
  to_pixels_ = decimator(
      {window, sampling.tile, along_x, along_y, absorbs_first_ ? Reduction::sum : Reduction::mean, border});
  intensity_ = queue.allocate(window, real, orders);
  if (sampling.time_steps > 1) instant_ = queue.allocate(window, real, orders);
  tile_ = queue.allocate(sampling.tile, real, std::max(plan.truth_layers, 1));
  signal_ = queue.allocate(sampling.detector, real, 1);
  image_ = queue.allocate(sampling.detector, real, 1);
  if (plan.truth_layers > 0) {
    const Offset first{sampling.window.origin.x + margin.x, sampling.window.origin.y + margin.y};
    truth_to_pixels_ = decimator({sampling.grid, sampling.tile, {factor, first.x}, {factor, first.y}});
    truth_ = queue.allocate(sampling.detector, real, plan.truth_layers);
  }
  const Extent fine{sampling.detector.width * factor, sampling.detector.height * factor};
  if (extras.fine) fine_ = queue.allocate(fine, real, 1);
  if (extras.wavefield) wavefield_ = queue.allocate(fine, complex_type(precision), 1);
}

void Simulator::decimate_into(Decimator& decimator, const Image& in, const Image& out, Offset tile,
                              double weight, bool add) {
  if (out.extent() == tile_.extent() && weight == 1) return decimator.run(in, out);
  const Image part = tile_.slice(0, in.frames());
  decimator.run(in, part);
  paste(*queue_, part, out, {.to = tile, .weight = weight, .add = add});
}

void Simulator::keep_extras(Offset tile) {
  const Sampling& sampling = plan_->sampling;
  const int factor = sampling.supersampling;
  const auto keep = [&](const Image& in, Offset from, const Image& out) {
    const Extent samples{factor * sampling.tile.width, factor * sampling.tile.height};
    paste(*queue_, in, out, {.from = Region{from, samples}, .to = {factor * tile.x, factor * tile.y}});
  };
  const Offset margin = sampling.blur_margin;
  const Offset window = sampling.window.origin;
  if (!fine_.empty()) keep(intensity_.frame(0), margin, fine_);
  if (!wavefield_.empty()) keep(imager_.wave(), {window.x + margin.x, window.y + margin.y}, wavefield_);
}

void Simulator::expose_tile(Exposure exposure, Offset tile, const Beam::State& beam) {
  const bool has_sample = exposure.kind == Exposure::Kind::projection;
  const int steps = has_sample ? plan_->sampling.time_steps : 1;
  if (has_sample && exposure.index % 64 == 0) imager_.measure_phase_steps(phase_steps_);
  for (int step = 0; step < steps; ++step) {
    imager_.run({tile, has_sample ? std::optional(exposure.index) : std::nullopt, (step + 0.5) / steps,
                 beam.centre.y},
                steps > 1 ? instant_ : intensity_);
    if (steps > 1) paste(*queue_, instant_, intensity_, {.weight = 1.0 / steps, .add = step > 0});
    if (!has_sample || truth_.empty()) continue;
    timed(timings_, "ground truth", *queue_, [&] {
      decimate_into(*truth_to_pixels_, imager_.thickness().slice(0, truth_.frames()), truth_, tile,
                    1.0 / steps, step > 0);
    });
  }
  if (has_sample) keep_extras(tile);
  if (source_blur_) source_blur_->run(intensity_, intensity_);
}

kernels::Illumination Simulator::illumination(const Beam::State& beam, int per_pixel, double level) const {
  const Lengths pixel = plan_->experiment.sample_pixel_size();
  const Lengths fwhm = plan_->experiment.source.profile;
  const Extent detector = plan_->sampling.detector;
  const auto centre = [&](Length shift, Length step, int pixels) {
    return (pixels / 2.0 + in(shift, step)) * per_pixel - 0.5;
  };
  const auto inverse_sigma = [&](Length width, Length step) {
    return width.value() > 0 ? fwhm_per_sigma * in(step, width) / per_pixel : 0;
  };
  return {level * beam.brightness, centre(beam.centre.x, pixel.x, detector.width),
          centre(beam.centre.y, pixel.y, detector.height), inverse_sigma(fwhm.x, pixel.x),
          inverse_sigma(fwhm.y, pixel.y)};
}

void Simulator::detect_tile(Offset tile, const Beam::State& beam, kernels::NoiseKey key) {
  if (!absorbs_first_) return decimate_into(*to_pixels_, intensity_, signal_, tile, 1, false);
  const int factor = plan_->sampling.supersampling;
  const Offset origin{tile.x * factor - plan_->sampling.blur_margin.x,
                      tile.y * factor - plan_->sampling.blur_margin.y};
  const Image squares = intensity_.frames() > 1 ? intensity_.frame(1) : Image();
  const kernels::Illumination light = illumination(beam, factor, plan_->beam.quanta() / (factor * factor));
  queue_->launch<kernels::AbsorbPhotons>(absorbed_, intensity_, squares, plan_->mean_quantum(), light, origin,
                                         key);
  decimate_into(*to_pixels_, absorbed_, signal_, tile, 1, false);
}

void Simulator::run(Exposure exposure) {
  const Experiment& experiment = plan_->experiment;
  const bool lit = exposure.kind != Exposure::Kind::dark;
  const bool has_sample = exposure.kind == Exposure::Kind::projection;
  const Beam::State beam = plan_->beam.state(exposure.index + (has_sample ? experiment.scan.flats : 0));
  // Each kind has its own numbers, so that more flats do not change the noise of the projections.
  const kernels::NoiseKey key{experiment.numerics.seed, static_cast<std::uint32_t>(exposure.kind) << 30U |
                                                            static_cast<std::uint32_t>(exposure.index)};
  for (const Offset& tile : lit ? plan_->sampling.tiles() : std::vector<Offset>{}) {
    if (reusable_ != exposure.kind) expose_tile(exposure, tile, beam);
    reusable_ = is_static(*plan_, exposure.kind) ? std::optional(exposure.kind) : std::nullopt;
    timed(timings_, "detect", *queue_, [&] { detect_tile(tile, beam, key); });
  }
  timed(timings_, "detect", *queue_, [&] {
    const DeviceTally& tally = has_sample ? projection_tally_ : reference_tally_;
    const auto light = absorbs_first_ ? kernels::Illumination{} : illumination(beam, 1, plan_->beam.quanta());
    queue_->launch<kernels::Detect>(image_, lit ? signal_ : Image(), light,
                                    experiment.detector.readout(experiment.counts()), key, tally.get());
  });
}

kernels::Tally Simulator::tally() const {
  kernels::Tally total = projection_tally_.read();
  total.include_counts(reference_tally_.read());
  return total;
}

}  // namespace phaseline
