#include "physics/simulation/sampling.hpp"

#include "core/decimation.hpp"
#include "core/error.hpp"
#include "core/fourier/lengths.hpp"
#include "physics/simulation/body_estimates.hpp"
#include "physics/simulation/planes.hpp"
#include "physics/simulation/supersampling.hpp"
#include "physics/sources/spot.hpp"

namespace phaseline {
namespace {

using kernels::divide_up;

constexpr double longest_grid = 1 << 18;

/// How far the equivalent plane wave goes from the first plane to the detector, or to a body beyond that.
Length longest_path(const Experiment& experiment) {
  DepthRange planes = acting_depths(experiment);
  for (const Body& optic : experiment.optics)
    planes.from = std::min(planes.from, Experiment::plane_of(optic));
  if (const auto source = experiment.source.cone_distance(); source && planes.from <= -*source)
    throw InputError("a body reaches the source or lies behind it");
  const Length detector = experiment.geometry().effective_distance();
  return std::max(detector, scaled_depth(experiment, planes.to)) -
         std::min(detector, scaled_depth(experiment, planes.from));
}

/// The layout along one axis. All but `pixels` counts samples.
struct Axis {
  int pixels;
  int per_pixel;
  bool padded;
  double source_sigma = 0;
  double psf_sigma = 0;
  double blur_margin = 0;
  double propagation_margin = 0;

  [[nodiscard]] double needed(int tile) const {
    return static_cast<double>(tile) * per_pixel + 2 * (blur_margin + propagation_margin);
  }
  [[nodiscard]] double grid_length(int tile) const {
    return padded && needed(tile) <= longest_grid ? fast_length(static_cast<int>(needed(tile)))
                                                  : needed(tile);
  }
  /// Equal tiles of at most `side`, so that the last does not overlap its neighbour by much.
  [[nodiscard]] int evened(int side) const { return divide_up(pixels, divide_up(pixels, side)); }
};

struct SamplingCriteria {
  const Experiment& experiment;
  const Beam& beam;
  const Coherence& coherence;
  Length path = longest_path(experiment);

  [[nodiscard]] Axis axis(Length Lengths::*which, int pixels, int per_pixel) const {
    const Numerics& numerics = experiment.numerics;
    const Length step = experiment.sample_pixel_size().*which / static_cast<double>(per_pixel);
    Axis result{pixels, per_pixel, numerics.padded};
    result.psf_sigma = in(experiment.detector.psf().*which, experiment.detector.pixel_size.*which) *
                       per_pixel / fwhm_per_sigma;
    const double source_sigma =
        in(coherence.image_of(experiment.source.fwhm()).*which, step) / fwhm_per_sigma;
    if (source_sigma + result.psf_sigma > longest_grid / 16)
      throw InputError(
          "the blur of the source or the detector is thousands of samples wide; check their units");
    if (coherence.is_plain_blur()) result.source_sigma = source_sigma;
    if (!numerics.padded) return result;
    const double source_reach =
        coherence.is_plain_blur()
            ? gaussian_reach(source_sigma)
            : std::ceil(in(coherence.image_of(spot_reach(experiment.source)).*which, step)) + 2;
    result.blur_margin = source_reach + gaussian_reach(result.psf_sigma) + 1;
    // As far as the finest detail travels at the longest wavelength, and a few Fresnel zones for its fringes.
    const double reach = propagation_reach(step, beam.lines().front().energy, path);
    result.propagation_margin = numerics.margin ? *numerics.margin * static_cast<double>(per_pixel)
                                                : std::ceil(reach + 4 * std::sqrt(2 * reach) + 8);
    return result;
  }

  [[nodiscard]] std::array<Axis, 2> axes(Extent per_pixel) const {
    const Extent detector = experiment.detector.extent;
    return {axis(&Lengths::x, detector.width, per_pixel.width),
            axis(&Lengths::y, detector.height, per_pixel.height)};
  }

  [[nodiscard]] FieldSize field_size(Extent per_pixel) const {
    const auto [x, y] = axes(per_pixel);
    return {x.needed(x.pixels), y.needed(y.pixels), std::max(x.propagation_margin, y.propagation_margin)};
  }

  [[nodiscard]] std::size_t bytes_for(double samples) const {
    const auto layers =
        static_cast<double>(std::max<std::size_t>(experiment.materials.size(), 1) + experiment.optics.size());
    const auto has_mesh = [](const Body& body) { return std::holds_alternative<Mesh>(body.shape); };
    const bool meshes =
        std::ranges::any_of(experiment.sample, has_mesh) || std::ranges::any_of(experiment.optics, has_mesh);
    // The maps, the wave with a transform's work area, and a few images of the window.
    const double reals = layers + 4 + (coherence.is_plain_blur() ? 3 : 9);
    return static_cast<std::size_t>(
        samples * (reals * static_cast<double>(size_of(real_type(experiment.numerics.precision))) +
                   (meshes ? 8 * layers : 0)));
  }
};

/// Pixels along one axis, and the time that their tiles take, in samples of the fastest grid.
struct Cut {
  int pixels;
  double cost;
};

/// `phaseline-bench cuda ladder` measures these. A sample costs least on the square grid of 4096, and for
/// each octave away from that about a fifth more, of which each axis has half. The FFT library takes over
/// three times as long.
constexpr int fastest_length = 4096;
constexpr double cost_per_octave = 0.1;
constexpr double library_cost = 3.3;

Cut fastest_fused_cut(const Axis& axis) {
  if (axis.needed(axis.pixels) <= fastest_length) return {axis.pixels, axis.grid_length(axis.pixels)};
  Cut best{axis.pixels, std::numeric_limits<double>::infinity()};
  for (const kernels::LineLayout& rung : kernels::ladder) {
    const double room = (rung.length() - axis.needed(0)) / axis.per_pixel;
    if (room < 1) continue;
    const int pixels = axis.evened(static_cast<int>(room));
    const double length = axis.grid_length(pixels);
    const double cost = divide_up(axis.pixels, pixels) * length *
                        (1 + cost_per_octave * std::abs(std::log2(length / fastest_length)));
    if (cost < best.cost) best = {pixels, cost};
  }
  return best;
}

/// It depends on neither device nor precision, so that these do not change a result.
Extent fastest_tile(const Axis& x, const Axis& y) {
  const Cut along_x = fastest_fused_cut(x);
  const Cut along_y = fastest_fused_cut(y);
  const double whole = library_cost * x.grid_length(x.pixels) * y.grid_length(y.pixels);
  return x.padded && along_x.cost * along_y.cost <= whole ? Extent{along_x.pixels, along_y.pixels}
                                                          : Extent{x.pixels, y.pixels};
}

int count_time_steps(const Experiment& experiment) {
  if (experiment.numerics.time_steps) return *experiment.numerics.time_steps;
  const Lengths resolution = resolution_of(experiment, false);
  return static_cast<int>(
      std::clamp(std::ceil(2 * in(greatest_motion(experiment), std::min(resolution.x, resolution.y)) - 1e-9),
                 1.0, 256.0));
}

}  // namespace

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
  return {grid, step, first_sample().x + (detector.width / 2.0 - tile_origin.x) * per_pixel.width,
          first_sample().y + (detector.height / 2.0 - rows_off_axis - tile_origin.y) * per_pixel.height};
}

Sampling choose_sampling(const Experiment& experiment, const Beam& beam, const Coherence& coherence,
                         std::size_t memory) {
  const SamplingCriteria criteria{experiment, beam, coherence};
  const Numerics& numerics = experiment.numerics;
  const Energy energy = mean_energy(beam.lines());
  const Extent per_pixel =
      choose_supersampling(experiment, energy, [&](Extent trial) { return criteria.field_size(trial); });
  const auto [x, y] = criteria.axes(per_pixel);

  const Extent wanted =
      numerics.tile ? Extent{x.evened(*numerics.tile), y.evened(numerics.tile_y.value_or(*numerics.tile))}
                    : fastest_tile(x, y);
  Extent tile = wanted;
  while (true) {
    const double width = x.grid_length(tile.width);
    const double height = y.grid_length(tile.height);
    const std::size_t bytes = criteria.bytes_for(std::min(width * height, 1e15));
    if (std::max(width, height) <= longest_grid && width * height < 0x1p31 && bytes <= memory) break;
    const double across = static_cast<double>(tile.width) * x.per_pixel;
    const double down = static_cast<double>(tile.height) * y.per_pixel;
    if (numerics.tile || !numerics.padded || std::max(tile.width, tile.height) <= 16) {
      throw MemoryError("the simulation needs a grid of ", width, " x ", height, " samples and ",
                        format_bytes(static_cast<double>(bytes)), ", but ",
                        format_bytes(static_cast<double>(memory)), " can be had; lower the supersampling",
                        numerics.tile ? " or the tile's size"
                                      : (numerics.padded ? " or the distance"
                                                         : ", or allow padding so that it can be tiled"));
    }
    if (tile.height <= 16 || (tile.width > 16 && across >= down)) {
      tile.width = x.evened(tile.width * 3 / 4);
    } else {
      tile.height = y.evened(tile.height * 3 / 4);
    }
  }

  const Offset margin{static_cast<int>(x.blur_margin), static_cast<int>(y.blur_margin)};
  const Extent grid{static_cast<int>(x.grid_length(tile.width)),
                    static_cast<int>(y.grid_length(tile.height))};
  const Extent window{tile.width * x.per_pixel + 2 * margin.x, tile.height * y.per_pixel + 2 * margin.y};
  const Lengths pixel = experiment.sample_pixel_size();
  return {.supersampling = std::max(x.per_pixel, y.per_pixel),
          .time_steps = count_time_steps(experiment),
          .step = {pixel.x / static_cast<double>(x.per_pixel), pixel.y / static_cast<double>(y.per_pixel)},
          .detector = experiment.detector.extent,
          .tile = tile,
          .grid = grid,
          .window = {centred(window, grid), window},
          .blur_margin = margin,
          .source_sigma = {x.source_sigma, y.source_sigma},
          .psf_sigma = {x.psf_sigma, y.psf_sigma},
          .expected_error = rim_error(experiment, energy, std::min(x.per_pixel, y.per_pixel)),
          .bytes = criteria.bytes_for(static_cast<double>(grid.area())),
          .per_pixel = per_pixel,
          .is_squeezed = tile != wanted};
}

}  // namespace phaseline
