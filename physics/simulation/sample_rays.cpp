#include "physics/simulation/sample_rays.hpp"

#include <Eigen/Core>

#include "core/cpu/cpu_backend.hpp"
#include "core/operations.hpp"
#include "physics/simulation/body_estimates.hpp"
#include "physics/simulation/gratings/gratings.hpp"

namespace phaseline {
namespace {

/// Casts rays on the host, so that no device changes what follows from them.
class RayCaster {
 public:
  explicit RayCaster(const Experiment& experiment)
      : experiment_(&experiment),
        host_(make_cpu_backend()),
        projector_(*host_, experiment.sample, static_cast<int>(experiment.materials.size())) {}

  /// Over the field of view, with a ray for each pixel but at most that many along a side.
  [[nodiscard]] SampleGrid field(int most) const {
    const Extent pixels = experiment_->detector.extent;
    const Extent rays{std::min(pixels.width, most), std::min(pixels.height, most)};
    const Lengths pixel = experiment_->sample_pixel_size();
    return SampleGrid::centred(
        rays, {pixel.x * (1.0 * pixels.width / rays.width), pixel.y * (1.0 * pixels.height / rays.height)});
  }

  /// Micrometres, with a row for each ray and a column for each material.
  Eigen::MatrixXd cast(const SampleGrid& grid, int projection) {
    const std::vector<Pose> stage = experiment_->stage(projection, 0.5);
    View view{grid, {}, experiment_->time_of(projection, 0.5), experiment_->source.cone_distance()};
    for (int body = 0; body < std::ssize(experiment_->sample); ++body) view.bodies.push_back({body, &stage});
    const Image thickness(grid.extent, PixelType::float64, static_cast<int>(experiment_->materials.size()));
    projector_.run(view, thickness);
    return Eigen::Map<const Eigen::MatrixXd>(thickness.data<double>(), grid.extent.area(),
                                             thickness.frames());
  }

 private:
  const Experiment* experiment_;
  std::unique_ptr<Backend> host_;
  Projector projector_;
};

/// A finer grid over the neighbours of one ray.
SampleGrid around_ray(const SampleGrid& grid, Eigen::Index ray) {
  constexpr int zoom = 8;
  const Eigen::Index row = ray / grid.extent.width;
  const auto axis = [](double coarse, Eigen::Index index) {
    return zoom + 0.5 - zoom * (static_cast<double>(index) + 0.5 - coarse);
  };
  return {{2 * zoom + 1, 2 * zoom + 1},
          {grid.step.x / static_cast<double>(zoom), grid.step.y / static_cast<double>(zoom)},
          axis(grid.axis_x, ray % grid.extent.width),
          axis(grid.axis_y, row)};
}

}  // namespace

double greatest_path(const Experiment& experiment, const std::vector<double>& per_um) {
  if (experiment.sample.empty()) return 0;
  const Eigen::Map<const Eigen::VectorXd> weights(per_um.data(), std::ssize(per_um));
  RayCaster caster(experiment);
  double greatest = 0;
  for (const int projection : typical_projections(experiment)) {
    SampleGrid grid = caster.field(projection == 0 ? 1024 : 128);
    for (int zooms = 0; zooms < 4; ++zooms) {
      Eigen::Index ray = 0;
      greatest = std::max(greatest, (caster.cast(grid, projection) * weights).maxCoeff(&ray));
      grid = around_ray(grid, ray);
    }
  }
  return greatest;
}

std::array<bool, 2> sides_crossed(const Experiment& experiment) {
  if (experiment.sample.empty()) return {};
  Eigen::VectorXd is_solid(experiment.materials.size());
  std::ranges::transform(experiment.materials, is_solid.begin(),
                         [](const NamedMaterial& own) { return own.material.is_gas() ? 0 : 1; });
  RayCaster caster(experiment);
  const SampleGrid grid = caster.field(128);
  Eigen::VectorXd columns = Eigen::VectorXd::Zero(grid.extent.width);
  for (const int projection : typical_projections(experiment)) {
    const Eigen::VectorXd thickness = caster.cast(grid, projection) * is_solid;
    columns += thickness.reshaped(grid.extent.width, grid.extent.height).rowwise().sum();
  }
  return {columns(0) > 0, columns(columns.size() - 1) > 0};
}

std::optional<double> mean_dose_per_photon(const Experiment& experiment) {
  if (experiment.sample.empty()) return std::nullopt;
  const Material water = Material::named("water");
  const auto count = std::ssize(experiment.materials);
  Eigen::VectorXd densities(count);
  for (Eigen::Index m = 0; m < count; ++m) {
    const Material& material = experiment.materials[m].material;
    densities(m) = material.is_gas() ? 0 : material.density().value_or(units::g_per_cm3).value();
  }
  // Each material's μ, and its μₑₙ, for a micrometre.
  const auto coefficients = [&](Energy energy) {
    Eigen::MatrixX2d both(count, 2);
    for (Eigen::Index m = 0; m < count; ++m) {
      const Material& material = experiment.materials[m].material;
      both(m, 0) = attenuation_coefficient(material.at(energy).beta, energy) * units::um;
      both(m, 1) =
          densities(m) * units::um.value() *
          material.mass_energy_absorption(energy).value_or(water.mass_energy_absorption(energy).value_or(0));
    }
    return both;
  };

  const Spectrum spectrum = spectrum_at_sample(experiment);
  const std::vector<int> projections = typical_projections(experiment);
  RayCaster caster(experiment);
  double absorbed = 0;
  double mass = 0;
  for (const int projection : projections) {
    const Eigen::MatrixXd thickness =
        caster.cast(caster.field(projections.size() > 1 ? 128 : 512), projection);
    mass += (thickness * densities).sum() * units::um.value();
    for (const Line& line : spectrum) {
      if (line.photons == 0) continue;
      // A ray loses 1 - exp(-Σμt) of its photons, and the share Σμₑₙt/Σμt of their energy stays in the
      // sample.
      const Eigen::ArrayX2d sums = thickness * coefficients(line.energy);
      const Eigen::ArrayXd attenuation = sums.col(0).max(1e-9);
      absorbed +=
          line.photons * line.energy.value() * ((1 - (-attenuation).exp()) * sums.col(1) / attenuation).sum();
    }
  }
  if (!(mass > 0)) return std::nullopt;
  const Lengths pixel = experiment.sample_pixel_size();
  return absorbed / total_photons(experiment.source.filtered_spectrum()) / (pixel.x * pixel.y).value() / mass;
}

Image thickness_in_pixels(const Experiment& experiment) {
  // Several rays for each pixel where that is cheap, so that a small body is not missed.
  const Extent pixels = experiment.detector.extent;
  const int rays = std::clamp(static_cast<int>(std::sqrt(2e6 / static_cast<double>(pixels.area()))), 1, 6);
  const Lengths pixel = experiment.sample_pixel_size();
  const SampleGrid grid =
      SampleGrid::centred({rays * pixels.width, rays * pixels.height},
                          {pixel.x / static_cast<double>(rays), pixel.y / static_cast<double>(rays)});
  const Eigen::MatrixXd thickness = RayCaster(experiment).cast(grid, 0);
  return bin(*make_cpu_backend(),
             Image::from(std::vector(thickness.data(), thickness.data() + thickness.size()), grid.extent),
             {rays, rays});
}

}  // namespace phaseline
