#include "physics/simulation/supersampling.hpp"

#include "core/error.hpp"
#include "core/fourier/line_fft.hpp"
#include "physics/simulation/body_estimates.hpp"

namespace phaseline {
namespace {

using SizeAt = std::function<FieldSize(Extent)>;

/// Samples across the narrowest feature, below which it is not resolved. With fewer than one across each of
/// its bars and gaps, a grating shows the fringes of another period.
constexpr double least_across_a_bar = 4;
constexpr double least_across_a_body = 2;

struct GridAxis {
  const char* name;
  Length Lengths::*length;
  int Extent::*count;
};
constexpr std::array grid_axes{GridAxis{"x", &Lengths::x, &Extent::width},
                               GridAxis{"y", &Lengths::y, &Extent::height}};

/// Along an axis, among the gratings or among the other bodies.
struct Finest {
  /// How many times it fits into a pixel; zero if there is none.
  double per_pixel = 0;
  const Body* body = nullptr;
};

Finest finest_along(const Experiment& experiment, const GridAxis& axis, bool periodic) {
  Finest finest;
  for (const auto* bodies : {&experiment.sample, &experiment.optics}) {
    for (const Body& body : *bodies) {
      const Detail detail = detail_of(body, experiment, bodies == &experiment.sample);
      const double per_pixel = in(experiment.sample_pixel_size().*axis.length, detail.narrowest.*axis.length);
      if (detail.is_periodic == periodic && per_pixel > finest.per_pixel) finest = {per_pixel, &body};
    }
  }
  return finest;
}

int rounded_up(double samples) { return static_cast<int>(std::ceil(std::min(samples, 1e9) - 1e-6)); }

/// From 4 up until the error at rims is small and edges are placed, as long as the field stays within one
/// transform of the ladder; and up to twice that size if the error would otherwise be large.
int for_rims_and_edges(const Experiment& experiment, Energy energy, const SizeAt& size_at) {
  const int wanted = std::max(4, supersampling_for_detail(experiment));
  int chosen = 2;
  for (const int finer : {3, 4, 6, 8, 12, 16, 24, 32}) {
    const double error = rim_error(experiment, energy, chosen);
    const double allowed = (error > 8e-4 ? 2 : 1) * kernels::ladder.back().length();
    const FieldSize size = size_at({finer, finer});
    if ((chosen >= wanted && error <= 5e-4) || std::max(size.width, size.height) > allowed) break;
    chosen = finer;
  }
  return chosen;
}

Extent automatic(const Experiment& experiment, Energy energy, const SizeAt& size_at) {
  const int common = for_rims_and_edges(experiment, energy, size_at);
  const auto raised = [&](Extent from, bool periodic, double across) {
    for (const GridAxis& axis : grid_axes)
      from.*axis.count =
          std::max(from.*axis.count, rounded_up(across * finest_along(experiment, axis, periodic).per_pixel));
    return from;
  };
  // As many samples as the ladder's largest grid, and margins that leave most of a fast tile to the image.
  const auto is_cheap = [&](Extent supersampling) {
    const FieldSize size = size_at(supersampling);
    return size.width * size.height <= 0x1p26 && size.widest_margin <= 1024;
  };
  Extent chosen{common, common};
  if (const Extent finer = raised(chosen, false, least_across_a_body); is_cheap(finer)) chosen = finer;
  for (const double across : {32, 16}) {
    if (const Extent finer = raised(chosen, true, across); is_cheap(finer)) return finer;
  }
  return raised(chosen, true, 2 * least_across_a_bar);
}

std::string shortfall(const Experiment& experiment, const GridAxis& axis, const Finest& finest,
                      int supersampling, double wanted) {
  const Length pixel = experiment.sample_pixel_size().*axis.length;
  return concat("its narrowest part is ", to_text(pixel / finest.per_pixel, 3), " along ", axis.name,
                " as seen at the sample, where samples are ",
                to_text(pixel / static_cast<double>(supersampling), 3),
                " apart; set simulation.supersampling to at least ", rounded_up(wanted * finest.per_pixel),
                " along ", axis.name, ", as in {x: 16, y: 4}");
}

}  // namespace

Extent choose_supersampling(const Experiment& experiment, Energy energy, const SizeAt& size_at) {
  const Numerics& numerics = experiment.numerics;
  Extent chosen = numerics.supersampling ? Extent{*numerics.supersampling, *numerics.supersampling}
                                         : automatic(experiment, energy, size_at);
  chosen.height = numerics.supersampling_y.value_or(chosen.height);
  for (const GridAxis& axis : grid_axes) {
    const Finest finest = finest_along(experiment, axis, true);
    const int samples = chosen.*axis.count;
    if (samples > most_supersampling)
      throw InputError("a grating is thousands of times finer than a pixel; check their units");
    if (samples < rounded_up(finest.per_pixel)) {
      throw InputError("the grid does not resolve a grating, and would show false fringes: ",
                       shortfall(experiment, axis, finest, samples, least_across_a_bar), ", or to auto");
    }
  }
  return chosen;
}

std::vector<std::string> advice_on_resolution(const Experiment& experiment, Extent supersampling) {
  std::vector<std::string> advice;
  for (const bool periodic : {true, false}) {
    const double least = periodic ? least_across_a_bar : least_across_a_body;
    for (const GridAxis& axis : grid_axes) {
      const Finest finest = finest_along(experiment, axis, periodic);
      if (supersampling.*axis.count >= rounded_up(least * finest.per_pixel)) continue;
      advice.push_back(concat("the grid does not resolve ", periodic ? "a grating of " : "a body of ",
                              experiment.materials[finest.body->material].name, ": ",
                              shortfall(experiment, axis, finest, supersampling.*axis.count, least)));
      break;
    }
  }
  return advice;
}

std::string supersampling_text(Extent supersampling) {
  return supersampling.width == supersampling.height ? concat(supersampling.width) : to_text(supersampling);
}

}  // namespace phaseline
