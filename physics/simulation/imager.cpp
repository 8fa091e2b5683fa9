#include "physics/simulation/imager.hpp"

#include "core/kernels/image_kernels.hpp"
#include "physics/optics/wave_kernels.hpp"

namespace phaseline {
namespace {

Experiment validated(Experiment experiment) {
  validate(experiment);
  return experiment;
}

}  // namespace

SimulationPlan::SimulationPlan(Experiment description, std::size_t memory)
    : experiment(validated(std::move(description))),
      beam(experiment),
      sampling(choose_sampling(experiment, beam, memory)) {
  const auto append = [&](const std::vector<Body>& group) {
    const auto first_layer = std::ssize(layer_materials);
    const auto first_body = static_cast<int>(bodies.size());
    for (Body body : group) {
      const auto layer =
          std::find(layer_materials.begin() + first_layer, layer_materials.end(), body.material) -
          layer_materials.begin();
      if (layer == std::ssize(layer_materials)) layer_materials.push_back(body.material);
      body.material = static_cast<int>(layer);
      if (body.inside) *body.inside += first_body;
      bodies.push_back(std::move(body));
    }
  };
  append(experiment.sample);
  truth_layers = static_cast<int>(layer_materials.size());
  append(experiment.optics);
  for (const Line& line : beam.lines())
    static_cast<void>(interactions(line.energy));  // Fails now if a table is too short.
}

std::vector<kernels::Interaction<double>> SimulationPlan::interactions(Energy energy) const {
  std::vector<kernels::Interaction<double>> result(layers());
  std::ranges::transform(layer_materials, result.begin(), [&](int material) {
    return interaction_of(experiment.materials[material].material.at(energy), energy);
  });
  return result;
}

bool SimulationPlan::needs_squares() const {
  return std::holds_alternative<ScintillatorSensor>(experiment.detector.sensor) &&
         experiment.detector.noise && beam.lines().size() > 1;
}

double SimulationPlan::mean_quantum() const {
  double sum = 0;
  for (const Line& line : beam.lines())
    sum += line.photons * experiment.detector.quanta_per_photon(line.energy);
  return sum;
}

Imager::Imager(Backend& queue, const SimulationPlan& plan, bool keeps_wave, Timings* timings)
    : queue_(&queue), plan_(&plan), timings_(timings), projector_(queue, plan.bodies, plan.layers()) {
  const Experiment& experiment = plan.experiment;
  const Sampling& sampling = plan.sampling;
  const Precision precision = experiment.numerics.precision;
  const Spectrum& lines = plan.beam.lines();
  thickness_ = queue.allocate(sampling.grid, real_type(precision), plan.layers());
  for (const Line& line : lines)
    interactions_.push_back(upload_interactions(queue, plan.interactions(line.energy), precision));
  if (experiment.source.magnet)
    profiles_ =
        queue.allocate({sampling.grid.height, static_cast<int>(lines.size())}, real_type(precision), 1);
  if (keeps_wave || needs_wave(experiment)) {
    propagator_.emplace(queue, sampling.grid, sampling.step, precision, experiment.numerics.propagator);
    wave_ = queue.allocate(sampling.grid, complex_type(precision), 1);
    return;
  }
  FormationSpec spec{sampling.grid, sampling.window, {}, precision};
  for (const Line& line : lines) {
    spec.lines.push_back({0, plan.interactions(line.energy),
                          fresnel_propagator(sampling.grid, sampling.step, line.energy,
                                             experiment.geometry().effective_distance())});
  }
  for (int order = 0; order < (plan.needs_squares() ? 2 : 1); ++order) {
    for (int line = 0; line < spec.energies(); ++line) spec.lines[line].weight = weight(line, order);
    formations_.push_back(prepare(queue, spec));
  }
}

double Imager::weight(int line, int moment_order) const {
  const Line& own = plan_->beam.lines()[line];
  return own.photons * (moment_order == 0 ? 1
                                          : plan_->experiment.detector.quanta_per_photon(own.energy) /
                                                plan_->mean_quantum());
}

void Imager::update_profiles(const Moment& moment, const SampleGrid& grid) {
  const Length start = (0.5 - grid.axis_y) * grid.step.y - moment.beam_height;
  if (profiles_.empty() || profiles_start_ == start) return;
  const Image table = from_doubles(plan_->beam.vertical_profiles(start, grid.step.y, grid.extent.height),
                                   profiles_.extent(), precision_for(profiles_.type()));
  queue_->copy(table, profiles_);
  queue_->wait();
  profiles_start_ = start;
}

void Imager::project(const View& view) {
  timed(timings_, "project", *queue_, [&] { projector_.run(view, thickness_); });
  if (phase_steps_ == nullptr) return;
  // At the line that carries the most signal.
  const Spectrum& lines = plan_->beam.lines();
  const Image& interactions =
      interactions_[std::ranges::max_element(lines, {}, &Line::photons) - lines.begin()];
  with_real(precision_for(thickness_.type()), [&]<class Real>(Real) {
    const Region window = plan_->sampling.window;
    const kernels::Layers<Real> layers{thickness_, interactions, thickness_.frames()};
    queue_->launch(kernels::PhaseSteps<Real>{layers, window, phase_steps_->get()}, window.extent);
  });
}

std::vector<Imager::Plane> Imager::planes_of(const View& sample) const {
  std::vector<Plane> planes;
  const int slices = sample.bodies.empty() ? 0 : plan_->experiment.numerics.slices;
  // The same slabs for every tile.
  View whole = sample;
  const Sampling& sampling = plan_->sampling;
  whole.grid = SampleGrid::centred(sampling.detector, plan_->experiment.sample_pixel_size());
  const DepthRange range = slices > 1 ? projector_.depth_range(whole) : DepthRange{};
  const auto cut = [&](double at) -> Length { return range.from + (range.to - range.from) * (at / slices); };
  for (int slice = 0; slice < slices; ++slice) {
    Plane& plane = planes.emplace_back(Plane{cut(slice + 0.5), sample});
    const Length endless = std::numeric_limits<double>::infinity() * units::m;
    if (slices > 1)
      plane.view.slab =
          DepthRange{slice == 0 ? -endless : cut(slice), slice == slices - 1 ? endless : cut(slice + 1)};
  }
  const std::ptrdiff_t sample_planes = std::ssize(planes);
  for (auto body = static_cast<int>(plan_->experiment.sample.size()); body < std::ssize(plan_->bodies);
       ++body) {
    const Length z = Experiment::plane_of(plan_->bodies[body]);
    auto plane = std::ranges::find(planes.begin() + sample_planes, planes.end(), z, &Plane::z);
    if (plane == planes.end())
      plane = planes.insert(plane, {z, {sample.grid, {}, sample.time, sample.source_distance}});
    plane->view.bodies.push_back({body});
  }
  if (planes.empty()) planes.push_back({{}, sample});
  std::ranges::stable_sort(planes, {}, &Plane::z);
  return planes;
}

void Imager::carry_wave(const std::vector<Plane>& planes, const Image& intensity) {
  const Experiment& experiment = plan_->experiment;
  const Spectrum& lines = plan_->beam.lines();
  for (int line = 0; line < std::ssize(lines); ++line) {
    for (std::size_t i = 0; i < planes.size(); ++i) {
      // Projected again for each energy: that costs less than the transforms, and memory for one plane only.
      if (line == 0 || planes.size() > 1) project(planes[i].view);
      const Length next = i + 1 < planes.size() ? planes[i + 1].z : experiment.detector.distance;
      timed(timings_, "propagate", *queue_, [&] {
        transmit(*queue_, thickness_, interactions_[line], wave_, i > 0);
        propagator_->run(wave_, lines[line].energy,
                         scaled_depth(experiment, next) - scaled_depth(experiment, planes[i].z));
      });
    }
    phase_steps_ = nullptr;
    for (int order = 0; order < intensity.frames(); ++order) {
      queue_->launch<kernels::Intensity>(intensity.frame(order), wave_, plan_->sampling.window.origin,
                                         weight(line, order), line > 0, profiles_, line);
    }
  }
}

void Imager::run(const Moment& moment, const Image& intensity) {
  const Experiment& experiment = plan_->experiment;
  const int projection = moment.projection.value_or(0);
  const std::vector<Pose> stage = experiment.stage(projection, moment.share);
  View view{plan_->sampling.grid_of(moment.tile),
            {},
            experiment.time_of(projection, moment.share),
            experiment.source.cone_distance()};
  for (int body = 0; body < std::ssize(experiment.sample) && moment.projection; ++body)
    view.bodies.push_back({body, &stage});
  update_profiles(moment, view.grid);
  if (propagator_) {
    const std::vector<Plane> planes = planes_of(view);
    carry_wave(planes, intensity);
    if (planes.size() > 1 && !view.bodies.empty()) project(view);
    return;
  }
  for (auto body = static_cast<int>(experiment.sample.size()); body < std::ssize(plan_->bodies); ++body)
    view.bodies.push_back({body});
  project(view);
  phase_steps_ = nullptr;
  timed(timings_, "propagate", *queue_, [&] {
    for (int order = 0; order < intensity.frames(); ++order)
      formations_[order]->run(thickness_, intensity.frame(order), profiles_);
  });
}

}  // namespace phaseline
