#include "physics/simulation/scatter_blur.hpp"

#include "physics/detectors/tail_blur.hpp"
#include "physics/simulation/planes.hpp"
#include "physics/simulation/sample_rays.hpp"
#include "physics/simulation/scatter_kernels.hpp"

namespace phaseline {

ScatterBlur::ScatterBlur(Backend& queue, const SimulationPlan& plan) : queue_(&queue), tally_(queue) {
  const Experiment& experiment = plan.experiment;
  const SortedOptics optics(experiment);
  Length pattern;
  for (const RegularGrating& grating : optics.gratings) pattern = std::max(pattern, grating.z);
  for (const Body& other : optics.others) pattern = std::max(pattern, Experiment::plane_of(other));
  const Length lever = experiment.geometry().effective_distance() - scaled_depth(experiment, pattern);
  for (int layer = 0; layer < plan.truth_layers; ++layer) add_layer(plan, layer, lever);
  if (layers_.empty()) return;
  shares_ = queue.allocate(plan.sampling.detector, real_type(experiment.numerics.precision),
                           std::ranges::max_element(layers_, {}, &Layer::levels)->levels);
}

void ScatterBlur::add_layer(const SimulationPlan& plan, int index, Length lever) {
  // The interpolation is then good to 0.3% of the pattern, and reaches where exp(-16) of the finest is left.
  constexpr double first_depth = 0.016;
  constexpr int most_levels = 33;
  constexpr int table_size = 2048;
  const Experiment& experiment = plan.experiment;
  const Material& material = experiment.materials[plan.layer_materials[index]].material;
  const Lengths pixel = experiment.sample_pixel_size();
  const double highest = std::hypot(0.5 / pixel.x.value(), 0.5 / pixel.y.value());
  const auto loss_per_um = [&](Energy energy, double frequency) -> double {
    return material.scattering(energy, wavelength_of(energy) * (lever.value() * frequency)) * units::um;
  };
  const double greatest_loss = loss_per_um(mean_energy(plan.beam.lines()), highest);
  if (!(greatest_loss > 0)) return;
  std::vector<double> only(experiment.materials.size());
  only[plan.layer_materials[index]] = 1;
  // With room for the projections that were not looked at.
  const double thickest = 1.5 * greatest_path(experiment, only);
  const int levels =
      std::clamp(static_cast<int>(std::sqrt(thickest * greatest_loss / first_depth)) + 2, 4, most_levels);
  const double first_level = std::max(first_depth / greatest_loss, thickest / std::pow(levels - 1, 2));

  std::vector<std::vector<double>> gains(levels, std::vector<double>(table_size + 2));
  for (const Line& line : plan.beam.lines()) {
    for (int i = 0; i < table_size + 2; ++i) {
      const double loss = first_level * loss_per_um(line.energy, highest * i / table_size);
      for (int level = 0; level < levels; ++level)
        gains[level][i] += line.photons * std::exp(-loss * level * level);
    }
  }
  const Precision precision = experiment.numerics.precision;
  FilterSpec spec = wide_blur_spec(plan.sampling.detector, !experiment.numerics.padded, precision);
  // In steps of the table, once the squares are added and rooted.
  const double unit = table_size / (2 * kernels::pi * highest);
  spec.response = tabulate_gain(
      *queue_, squared_frequencies(spec.padding.grid, unit / pixel.x.value(), unit / pixel.y.value()), levels,
      precision, [&](double along_x, double along_y, int level) {
        const double place = std::sqrt(along_x + along_y);
        const auto below = static_cast<int>(place);
        return std::lerp(gains[level][below], gains[level][below + 1], place - below);
      });
  spec.allow_fused = false;
  layers_.push_back({index, first_level, levels, prepare(*queue_, spec)});
}

void ScatterBlur::run(const Image& signal, const Image& thickness) {
  for (const Layer& layer : layers_) {
    const Image shares = shares_.slice(0, layer.levels);
    queue_->launch<kernels::ShareByThickness>(shares, signal, thickness.frame(layer.index),
                                              layer.first_level_um, layer.levels);
    layer.filter->run(shares, {}, signal, tally_);
  }
}

}  // namespace phaseline
