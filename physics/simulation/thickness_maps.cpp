#include "physics/simulation/thickness_maps.hpp"

namespace phaseline {

ThicknessMaps::ThicknessMaps(Backend& queue, const SimulationPlan& plan, Timings* timings)
    : queue_(&queue),
      plan_(&plan),
      timings_(timings),
      thickness_(
          queue.allocate(plan.sampling.grid, real_type(plan.experiment.numerics.precision), plan.layers())) {
  const auto group_of = [&](const std::vector<Body>& bodies, int first_layer, int layers) {
    return Group{std::make_unique<Projector>(queue, bodies, layers), thickness_.slice(first_layer, layers)};
  };
  if (plan.truth_layers > 0) sample_ = group_of(plan.bodies, 0, plan.truth_layers);
  for (const OpticPlane& plane : plan.planes)
    optics_.push_back(group_of(plane.bodies, plane.first_layer, plane.layers));
}

View ThicknessMaps::view_of(const Moment& moment, Lengths shift) const {
  const Experiment& experiment = plan_->experiment;
  SampleGrid grid = plan_->sampling.grid_of(moment.tile);
  grid.axis_x += in(shift.x, grid.step.x);
  grid.axis_y += in(shift.y, grid.step.y);
  return {grid, {}, experiment.time_of(moment.projection, moment.share), experiment.source.cone_distance()};
}

void ThicknessMaps::show_sample(const Moment& moment, Lengths shift, std::optional<DepthRange> slab) {
  const DepthRange range = slab.value_or(DepthRange{units::m, {}});  // No slab ends before it begins.
  const Look look{moment.tile, {shift.x, shift.y}, moment.projection, moment.share, {range.from, range.to}};
  if (std::exchange(sample_.shown, look) == look) return;
  View view = view_of(moment, shift);
  view.slab = slab;
  const std::vector<Pose> stage = plan_->experiment.stage(moment.projection, moment.share);
  for (int body = 0; body < std::ssize(plan_->bodies); ++body) view.bodies.push_back({body, &stage});
  project(sample_, view);
}

void ThicknessMaps::clear_sample() {
  if (!sample_.projector) return;
  sample_.shown.reset();
  project(sample_, view_of({}, {}));
}

void ThicknessMaps::show_optics(int plane, const Moment& moment, Lengths shift) {
  const std::vector<Body>& bodies = plan_->planes[plane].bodies;
  const std::optional<Stepping>& stepping = plan_->experiment.scan.stepping;
  const auto is_stepped = [&](const Body& body) { return stepping && stepping->moves(body); };
  const bool moves = std::ranges::any_of(bodies, &Body::moves);
  const Lengths step = std::ranges::any_of(bodies, is_stepped) ? moment.step : Lengths{};
  const Look look{moment.tile, {shift.x, shift.y}, moves ? moment.projection : 0, moves ? moment.share : 0,
                  {},          {step.x, step.y}};
  if (std::exchange(optics_[plane].shown, look) == look) return;
  View view = view_of(moment, shift);
  view.staggered_pixel = {plan_->sampling.first_sample(), plan_->sampling.per_pixel};
  const std::vector<Pose> stage{{{step.x, step.y, {}}}};
  for (int body = 0; body < std::ssize(bodies); ++body)
    view.bodies.push_back({body, is_stepped(bodies[body]) ? &stage : nullptr});
  project(optics_[plane], view);
}

void ThicknessMaps::project(Group& group, const View& view) {
  if (timings_ != nullptr) queue_->wait();
  const Stopwatch watch;
  timed(timings_, "project", *queue_, [&] { group.projector->run(view, group.frames); });
  seconds_ += watch.seconds();
}

}  // namespace phaseline
