#include "physics/simulation/imager.hpp"

#include "core/operations.hpp"
#include "physics/optics/wave_kernels.hpp"

namespace phaseline {
namespace {

FormationSpec formation_spec(Backend& queue, const SimulationPlan& plan, bool keeps_wave) {
  const Sampling& sampling = plan.sampling;
  const Numerics& numerics = plan.experiment.numerics;
  FormationSpec spec{sampling.grid, sampling.window, {}, numerics.precision, !keeps_wave};
  const double mean_quantum = plan.mean_quantum();
  for (const auto& [energy, photons] : plan.beam.lines()) {
    spec.lines.push_back(
        {{photons, photons * plan.experiment.detector.quanta_per_photon(energy) / mean_quantum},
         plan.interactions(energy),
         fresnel_chirp(sampling.grid, sampling.step, energy)});
  }
  if (numerics.propagator == Propagator::fresnel) return spec;
  spec.other_propagator = [&queue, &plan](const Image& spectrum, int line, double distance) {
    multiply_by_propagator(queue, spectrum, plan.sampling.step, plan.beam.lines()[line].energy,
                           distance * units::m, plan.experiment.numerics.propagator);
  };
  return spec;
}

/// Of the masks' layers, in the order of their planes.
std::vector<kernels::Interaction<double>> mask_interactions(const SimulationPlan& plan, Energy energy) {
  const std::vector<kernels::Interaction<double>> all = plan.interactions(energy);
  std::vector<kernels::Interaction<double>> own;
  for (const OpticPlane& plane : plan.planes) {
    if (plan.coherence.is_mask(plane.z))
      std::copy_n(&all[plane.first_layer], plane.layers, std::back_inserter(own));
  }
  return own;
}

Taps upload_taps(Backend& queue, const BlurTaps& taps, Precision precision) {
  return {upload(queue, from_doubles(taps.weights, {static_cast<int>(taps.weights.size()), 1}, precision)),
          taps.start};
}

/// Two screens in one plane, whose layers follow each other, as one.
void join(Screen& first, const Screen& second) {
  first.materials += second.materials;
  first.fill = [fill_first = first.fill, fill_second = second.fill] {
    fill_first();
    fill_second();
  };
}

}  // namespace

Imager::Imager(Backend& queue, const SimulationPlan& plan, bool keeps_wave, Timings* timings,
               const Observer* observer)
    : queue_(&queue),
      plan_(&plan),
      timings_(timings),
      observer_(observer),
      maps_(queue, plan, timings),
      formation_(prepare(queue, formation_spec(queue, plan, keeps_wave))),
      steps_(queue),
      slopes_(queue) {
  const Sampling& sampling = plan.sampling;
  const Precision precision = plan.experiment.numerics.precision;
  const Spectrum& lines = plan.beam.lines();
  const auto window = [&](int frames) {
    return queue.allocate(sampling.window.extent.transposed(), real_type(precision), frames);
  };
  const int orders = plan.needs_squares() ? 2 : 1;
  coherent_ = window(orders);
  const Energy brightest = std::ranges::max(lines, {}, &Line::photons).energy;
  brightest_interactions_ = upload_interactions(queue, plan.interactions(brightest), precision);
  if (plan.experiment.source.magnet)
    profiles_ =
        queue.allocate({sampling.grid.height, static_cast<int>(lines.size())}, real_type(precision), 1);
  if (plan.coherence.is_plain_blur()) return;

  half_blurred_ = window(orders);
  blurred_ = window(orders);
  sum_ = window(orders);
  for (const SourcePoint& point : plan.coherence.points(plan.experiment.source, sampling.step)) {
    Point& own = points_.emplace_back(Point{point.position, {}});
    for (const auto& [along_x, along_y] : point.blurs)
      own.blurs.push_back({upload_taps(queue, along_x, precision), upload_taps(queue, along_y, precision)});
  }
  if (!plan.coherence.first_mask()) return;
  for (const Line& line : lines)
    mask_interactions_.push_back(upload_interactions(queue, mask_interactions(plan, line.energy), precision));
  masks_ = window(mask_interactions_[0].width());
}

std::vector<Screen> Imager::screens_for(const Moment& moment, Lengths point, bool has_masks) {
  const Experiment& experiment = plan_->experiment;
  const Coherence& coherence = plan_->coherence;
  std::vector<std::pair<Length, Screen>> placed;
  if (moment.has_sample && plan_->truth_layers > 0) {
    for (const Slab& slab : slabs_of(experiment, moment.projection, moment.share)) {
      const Length depth = scaled_depth(experiment, slab.z);
      const auto fill = [this, moment, slab, shift = coherence.shift(point, depth)] {
        maps_.show_sample(moment, shift, slab.range);
      };
      placed.emplace_back(depth, Screen{0, plan_->truth_layers, 0, fill});
    }
  }
  for (int index = 0; index < std::ssize(plan_->planes); ++index) {
    const OpticPlane& plane = plan_->planes[index];
    if (has_masks && coherence.is_mask(plane.z)) continue;
    const Length depth = scaled_depth(experiment, plane.z);
    const auto fill = [this, moment, index, shift = coherence.shift(point, depth)] {
      maps_.show_optics(index, moment, shift);
    };
    const Screen screen{plane.first_layer, plane.layers, 0, fill};
    if (index == 0 && placed.size() == 1 && placed[0].first == depth) {
      join(placed[0].second, screen);
    } else {
      placed.emplace_back(depth, screen);
    }
  }
  if (placed.empty()) return {{}};

  std::ranges::stable_sort(placed, {}, &std::pair<Length, Screen>::first);
  const Length end =
      scaled_depth(experiment, has_masks ? *coherence.first_mask() : experiment.detector.distance);
  std::vector<Screen> screens;
  for (std::size_t i = 0; i < placed.size(); ++i) {
    Screen& screen = screens.emplace_back(placed[i].second);
    screen.distance = ((i + 1 < placed.size() ? placed[i + 1].first : end) - placed[i].first).value();
  }
  return screens;
}

void Imager::form(const FormationInput& input) {
  // A frame can take thousands of waves.
  if (observer_ != nullptr) observer_->heed_stop();
  if (std::exchange(measures_steps_, false)) {
    for (const Screen& screen : input.screens) tally_phase_steps(screen);
  }
  // The screens are projected as the wave reaches them, which is a stage of its own.
  const double projecting = maps_.seconds();
  timed(timings_, "propagate", *queue_, [&] { formation_->run(input, coherent_); });
  if (timings_ != nullptr) timings_->add("propagate", projecting - maps_.seconds());
}

void Imager::tally_phase_steps(const Screen& screen) {
  if (screen.materials == 0) return;
  screen.fill();
  // A map is measured or computed, so where it jumps the truth may well be a slope.
  const auto is_map = [](const Body& body) { return std::holds_alternative<ThicknessMap>(body.shape); };
  const bool has_true_walls = std::ranges::none_of(plan_->experiment.sample, is_map) &&
                              std::ranges::none_of(plan_->experiment.optics, is_map);
  with_real(precision_for(coherent_.type()), [&]<class Real>(Real) {
    const Region window = plan_->sampling.window;
    const kernels::Layers<Real> layers{
        maps_.image().frame(screen.first_material),
        brightest_interactions_.data<kernels::Interaction<Real>>() + screen.first_material, screen.materials};
    queue_->launch(kernels::PhaseSteps<Real>{layers, window, has_true_walls, steps_.get(), slopes_.get()},
                   window.extent);
  });
}

PhaseSteps Imager::phase_steps() const {
  return {std::max(steps_.read().range().high, 0.0F), std::max(slopes_.read().range().high, 0.0F)};
}

void Imager::update_profiles(const Moment& moment) {
  const SampleGrid grid = plan_->sampling.grid_of(moment.tile);
  const Length start = (0.5 - grid.axis_y) * grid.step.y - moment.beam_height;
  if (profiles_.empty() || profiles_start_ == start) return;
  const Image table = from_doubles(plan_->beam.vertical_profiles(start, grid.step.y, grid.extent.height),
                                   profiles_.extent(), precision_for(profiles_.type()));
  queue_->copy(table, profiles_);
  queue_->wait();
  profiles_start_ = start;
}

const Image& Imager::coherent(const Moment& moment) {
  update_profiles(moment);
  form({maps_.image(), screens_for(moment, {}, false), profiles_});
  return coherent_;
}

const Image& Imager::partially_coherent(const Moment& moment) {
  if (points_.empty()) return coherent(moment);
  update_profiles(moment);
  const bool has_masks = !masks_.empty();
  if (has_masks) show_masks(moment);
  // A mask lets each energy through in its own way, so each is blurred apart.
  const int parts = has_masks ? static_cast<int>(mask_interactions_.size()) : 1;
  for (const Point& point : points_) {
    FormationInput input{maps_.image(), screens_for(moment, point.position, has_masks), profiles_};
    for (int part = 0; part < parts; ++part) {
      if (has_masks) input.only_line = part;
      form(input);
      timed(timings_, "source blur", *queue_,
            [&] { gather(point, input.only_line, part > 0 || &point != points_.data()); });
    }
  }
  return sum_;
}

void Imager::show_masks(const Moment& moment) {
  int layer = 0;
  for (int index = 0; index < std::ssize(plan_->planes); ++index) {
    const OpticPlane& plane = plan_->planes[index];
    if (!plan_->coherence.is_mask(plane.z)) continue;
    maps_.show_optics(index, moment);
    paste(*queue_, maps_.image().slice(plane.first_layer, plane.layers), masks_.slice(layer, plane.layers),
          {.from = plan_->sampling.window, .transpose = true});
    layer += plane.layers;
  }
}

void Imager::gather(const Point& point, std::optional<int> line, bool add) {
  const Border border = plan_->experiment.numerics.padded ? Border::edge : Border::periodic;
  for (const auto& [along_x, along_y] : point.blurs) {
    correlate(*queue_, coherent_, half_blurred_, true, along_x, 1, border);
    correlate(*queue_, half_blurred_, blurred_, false, along_y, 1, border);
    with_real(precision_for(sum_.type()), [&]<class Real>(Real) {
      const auto* interactions =
          line ? mask_interactions_[*line].data<kernels::Interaction<Real>>() : nullptr;
      queue_->launch(kernels::AddMasked<Real>{sum_, blurred_, {masks_, interactions, masks_.frames()}, add},
                     sum_.extent(), sum_.frames());
    });
    add = true;
  }
}

Image Imager::truth(const Moment& moment) {
  maps_.show_sample(moment);
  return maps_.image().slice(0, plan_->truth_layers);
}

}  // namespace phaseline
