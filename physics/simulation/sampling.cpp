#include "physics/simulation/sampling.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/simulation/body_estimates.hpp"

namespace phaseline {
namespace {

using kernels::divide_up;

constexpr double longest_grid = 1 << 18;

/// The equivalent distance from the first plane to the detector.
Length longest_path(const Experiment& experiment) {
  Length first;
  if (experiment.numerics.slices > 1 && !experiment.sample.empty())
    first = -std::ranges::max(greatest_thickness(experiment));
  for (const Body& optic : experiment.optics) first = std::min(first, Experiment::plane_of(optic));
  if (const auto source = experiment.source.cone_distance(); source && first <= -*source)
    throw InputError("a body reaches the source or lies behind it");
  return experiment.geometry().effective_distance() - scaled_depth(experiment, first);
}

/// The layout along one axis, in samples.
struct Axis {
  double source_sigma;
  double psf_sigma;
  double blur_margin;
  double propagation_margin;

  [[nodiscard]] double needed(double samples) const {
    return samples + 2 * (blur_margin + propagation_margin);
  }
};

struct SamplingCriteria {
  const Experiment& experiment;
  const Beam& beam;
  Length path = longest_path(experiment);
  Energy typical = mean_energy(beam.lines());

  [[nodiscard]] Axis axis(Length Lengths::*which, int supersampling) const {
    const Numerics& numerics = experiment.numerics;
    const Length step = experiment.sample_pixel_size().*which / static_cast<double>(supersampling);
    const auto sigma = [&](Lengths fwhm) {
      return in(fwhm.*which, experiment.detector.pixel_size.*which) * supersampling / fwhm_per_sigma;
    };
    Axis result{sigma(source_blur(experiment)), sigma(experiment.detector.psf()), 0, 0};
    if (result.source_sigma + result.psf_sigma > longest_grid / 16)
      throw InputError(
          "the blur of the source or the detector is thousands of pixels wide; check their units");
    if (!numerics.padded) return result;
    result.blur_margin = gaussian_reach(result.source_sigma) + gaussian_reach(result.psf_sigma) + 1;
    // As far as the finest detail travels at the longest wavelength, and a few Fresnel zones for its fringes.
    const double reach = propagation_reach(step, beam.lines().front().energy, path);
    result.propagation_margin = numerics.margin ? *numerics.margin * static_cast<double>(supersampling)
                                                : std::ceil(reach + 4 * std::sqrt(2 * reach) + 8);
    return result;
  }

  [[nodiscard]] double longest_side(int supersampling) const {
    const Extent detector = experiment.detector.extent;
    return std::max(
        axis(&Lengths::x, supersampling).needed(static_cast<double>(detector.width) * supersampling),
        axis(&Lengths::y, supersampling).needed(static_cast<double>(detector.height) * supersampling));
  }

  /// From 4 up until the error is small and the detail resolved, as long as the grid has fused kernels; and
  /// up to twice that size if the error would otherwise be large.
  [[nodiscard]] int supersampling() const {
    const int wanted = std::max(4, supersampling_for_detail(experiment));
    int chosen = 2;
    for (const int finer : {3, 4, 6, 8, 12, 16, 24, 32}) {
      const double error = rim_error(experiment, typical, chosen);
      const double allowed = (error > 8e-4 ? 2 : 1) * kernels::ladder.back().length();
      if ((chosen >= wanted && error <= 5e-4) || longest_side(finer) > allowed) break;
      chosen = finer;
    }
    return chosen;
  }

  [[nodiscard]] std::size_t bytes_for(double samples) const {
    const auto materials = static_cast<double>(std::max<std::size_t>(experiment.materials.size(), 1) *
                                               (experiment.optics.empty() ? 1 : 2));
    const auto has_mesh = [](const Body& body) { return std::holds_alternative<Mesh>(body.shape); };
    const bool meshes =
        std::ranges::any_of(experiment.sample, has_mesh) || std::ranges::any_of(experiment.optics, has_mesh);
    // The maps, the wave with a transform's work area, and a few images of the window.
    const double reals =
        materials + 4 + (std::holds_alternative<ScintillatorSensor>(experiment.detector.sensor) ? 7 : 3);
    return static_cast<std::size_t>(
        samples * (reals * static_cast<double>(size_of(real_type(experiment.numerics.precision))) +
                   (meshes ? 8 * materials : 0)));
  }
};

int count_time_steps(const Experiment& experiment) {
  if (experiment.numerics.time_steps) return *experiment.numerics.time_steps;
  const Lengths pixel = experiment.sample_pixel_size();
  return static_cast<int>(std::clamp(
      std::ceil(2 * in(greatest_motion(experiment), std::min(pixel.x, pixel.y)) - 1e-9), 1.0, 256.0));
}

}  // namespace

Length scaled_depth(const Experiment& experiment, Length z) {
  return Geometry{z, experiment.source.cone_distance()}.effective_distance();
}

bool needs_wave(const Experiment& experiment) {
  return experiment.numerics.slices > 1 || experiment.numerics.propagator != Propagator::fresnel ||
         std::ranges::any_of(experiment.optics,
                             [](const Body& optic) { return Experiment::plane_of(optic).value() != 0; });
}

std::vector<Offset> Sampling::tiles() const {
  std::vector<Offset> origins;
  for (int y = 0; y < detector.height; y += tile.height) {
    for (int x = 0; x < detector.width; x += tile.width)
      origins.push_back(
          {std::min(x, detector.width - tile.width), std::min(y, detector.height - tile.height)});
  }
  return origins;
}

SampleGrid Sampling::grid_of(Offset tile_origin) const {
  return {grid, step,
          window.origin.x + blur_margin.x + (detector.width / 2.0 - tile_origin.x) * supersampling,
          window.origin.y + blur_margin.y + (detector.height / 2.0 - tile_origin.y) * supersampling};
}

Sampling choose_sampling(const Experiment& experiment, const Beam& beam, std::size_t memory) {
  const SamplingCriteria criteria{experiment, beam};
  const Numerics& numerics = experiment.numerics;
  const Extent detector = experiment.detector.extent;
  const int factor = numerics.supersampling ? *numerics.supersampling : criteria.supersampling();
  const Axis x = criteria.axis(&Lengths::x, factor);
  const Axis y = criteria.axis(&Lengths::y, factor);
  const auto grid_length = [&](const Axis& axis, int pixels) {
    const double needed = axis.needed(static_cast<double>(pixels) * factor);
    return numerics.padded && needed <= longest_grid ? fast_length(static_cast<int>(needed)) : needed;
  };

  int side = numerics.tile.value_or(std::max(detector.width, detector.height));
  while (true) {
    // Equal tiles, so that the last does not overlap its neighbour by much.
    const Extent tile{divide_up(detector.width, divide_up(detector.width, side)),
                      divide_up(detector.height, divide_up(detector.height, side))};
    const double width = grid_length(x, tile.width);
    const double height = grid_length(y, tile.height);
    const std::size_t bytes = criteria.bytes_for(std::min(width * height, 1e15));
    if (std::max(width, height) <= longest_grid && width * height < 0x1p31 && bytes <= memory) {
      const Offset margin{static_cast<int>(x.blur_margin), static_cast<int>(y.blur_margin)};
      const Extent grid{static_cast<int>(width), static_cast<int>(height)};
      const Extent window{tile.width * factor + 2 * margin.x, tile.height * factor + 2 * margin.y};
      const Offset centre = centred(window, grid);
      const Lengths pixel = experiment.sample_pixel_size();
      return {.supersampling = factor,
              .time_steps = count_time_steps(experiment),
              .step = {pixel.x / static_cast<double>(factor), pixel.y / static_cast<double>(factor)},
              .detector = detector,
              .tile = tile,
              .grid = grid,
              .window = {{centre.x / 2 * 2, centre.y}, window},  // An even start lets the GPU write pairs.
              .blur_margin = margin,
              .source_sigma = {x.source_sigma, y.source_sigma},
              .psf_sigma = {x.psf_sigma, y.psf_sigma},
              .expected_error = rim_error(experiment, criteria.typical, factor),
              .bytes = bytes};
    }
    if (numerics.tile || !numerics.padded || side <= 16) {
      throw MemoryError("the simulation needs a grid of ", width, " x ", height, " samples and ",
                        format_bytes(static_cast<double>(bytes)), ", but ",
                        format_bytes(static_cast<double>(memory)), " can be had; lower the supersampling",
                        numerics.tile ? " or the tile's size"
                                      : (numerics.padded ? " or the distance"
                                                         : ", or allow padding so that it can be tiled"));
    }
    side = side * 3 / 4;
  }
}

}  // namespace phaseline
