#include "physics/simulation/slicer.hpp"

namespace phaseline {

Slicer::Slicer(Backend& queue, const SimulationPlan& plan, int size)
    : queue_(&queue),
      plan_(&plan),
      factor_(std::min({plan.sampling.per_pixel.width, plan.sampling.per_pixel.height, 4})),
      projector_(queue, plan.bodies, std::max(plan.truth_layers, 1)),
      binned_(queue.allocate({size, size}, real_type(plan.experiment.numerics.precision),
                             std::max(plan.truth_layers, 1))),
      thickness_(queue.allocate({binned_.width() * factor_, binned_.height() * factor_}, binned_.type(),
                                binned_.frames())),
      to_voxels_(queue, {.input = thickness_.extent(),
                         .output = binned_.extent(),
                         .x = {factor_},
                         .y = {factor_},
                         .precision = plan.experiment.numerics.precision}) {}

std::vector<double> Slicer::shares(int row) {
  const Experiment& experiment = plan_->experiment;
  const Lengths pixel = experiment.sample_pixel_size();
  // Looking down the axis, through a slab one row thick: this turn takes z to y, and y to -z.
  const std::vector<Pose> stage{{{}, {{1, 0, 0}, -90.0 * units::deg}}};
  const Length top = (row - experiment.detector.extent.height / 2.0) * pixel.y;
  const Length step = pixel.x / static_cast<double>(factor_);
  View view{.grid = SampleGrid::centred(thickness_.extent(), {step, step}),
            .slab = DepthRange{-top - pixel.y, -top}};
  for (int body = 0; body < std::ssize(experiment.sample); ++body) view.bodies.push_back({body, &stage});
  projector_.run(view, thickness_);
  to_voxels_.run(thickness_, binned_);

  std::vector<double> shares = to_doubles(download(*queue_, binned_));
  for (double& share : shares) share /= in(pixel.y, units::um);
  return shares;
}

Image Slicer::run(int row) {
  const Experiment& experiment = plan_->experiment;
  const std::vector<double> of_layers = shares(row);
  const auto area = static_cast<std::size_t>(binned_.extent().area());
  std::vector<double> constants(2 * area);
  const Energy energy = mean_energy(plan_->beam.lines());
  for (int layer = 0; layer < plan_->truth_layers; ++layer) {
    const OpticalConstants own = experiment.materials[plan_->layer_materials[layer]].material.at(energy);
    for (std::size_t i = 0; i < area; ++i) {
      const double share = of_layers[layer * area + i];
      constants[i] += share * own.delta;
      constants[area + i] += share * own.beta;
    }
  }
  return from_doubles(constants, binned_.extent(), experiment.numerics.precision);
}

}  // namespace phaseline
