#include "physics/simulation/supersampling.hpp"

#include "core/error.hpp"
#include "core/fourier/line_fft.hpp"
#include "physics/simulation/body_estimates.hpp"

namespace phaseline {
namespace {

using SizeAt = std::function<FieldSize(Extent)>;

/// Samples across the narrowest feature, below which it is not resolved. With fewer than one across each of
/// its bars and gaps, a grating shows the fringes of another period.
constexpr double least_across_a_bar = 8;
constexpr double least_across_a_body = 2;

struct GridAxis {
  int index;
  const char* name;
  Length Lengths::*length;
  int Extent::*count;
};
constexpr std::array grid_axes{GridAxis{0, "x", &Lengths::x, &Extent::width},
                               GridAxis{1, "y", &Lengths::y, &Extent::height}};

/// Along an axis, among the gratings or among the other bodies.
struct Finest {
  /// How many times it fits into a pixel; zero if there is none.
  double per_pixel = 0;
  const Body* body = nullptr;
};

/// For each of the grid's axes.
using FinestAlongAxes = std::array<Finest, 2>;

struct FinestParts {
  explicit FinestParts(const Experiment& experiment) {
    for (const auto* list : {&experiment.sample, &experiment.optics}) {
      for (const Body& body : *list) {
        const Detail detail = detail_of(body, experiment, list == &experiment.sample);
        for (const GridAxis& axis : grid_axes) {
          const double per_pixel =
              in(experiment.sample_pixel_size().*axis.length, detail.narrowest.*axis.length);
          Finest& finest = (detail.is_periodic ? of_gratings : of_bodies)[axis.index];
          if (per_pixel > finest.per_pixel) finest = {per_pixel, &body};
        }
      }
    }
  }

  FinestAlongAxes of_gratings;
  FinestAlongAxes of_bodies;
};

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

Extent automatic(const Experiment& experiment, Energy energy, const FinestParts& parts,
                 const SizeAt& size_at) {
  const int common = for_rims_and_edges(experiment, energy, size_at);
  const auto raised = [](Extent from, const FinestAlongAxes& finest, double across) {
    for (const GridAxis& axis : grid_axes)
      from.*axis.count = std::max(from.*axis.count, rounded_up(across * finest[axis.index].per_pixel));
    return from;
  };
  // As many samples as the ladder's largest grid, and margins that leave most of a fast tile to the image.
  const auto is_cheap = [&](Extent supersampling) {
    const FieldSize size = size_at(supersampling);
    return size.width * size.height <= 0x1p26 && size.widest_margin <= 1024 &&
           std::max(supersampling.width, supersampling.height) <= most_supersampling;
  };
  Extent chosen{common, common};
  if (const Extent finer = raised(chosen, parts.of_bodies, least_across_a_body); is_cheap(finer))
    chosen = finer;
  for (const double across : {32, 16}) {
    if (const Extent finer = raised(chosen, parts.of_gratings, across); is_cheap(finer)) return finer;
  }
  // The field is large because of its gratings, so the rims make do with less.
  const auto for_gratings = [&](int others) {
    return raised({others, others}, parts.of_gratings, least_across_a_bar);
  };
  int others = common;
  while (others >= 8 && for_gratings(others) != Extent{others, others} && !is_cheap(for_gratings(others)))
    others /= 2;
  return for_gratings(others);
}

std::string shortfall(const Experiment& experiment, const GridAxis& axis, const Finest& finest,
                      int supersampling, double wanted) {
  const Length pixel = experiment.sample_pixel_size().*axis.length;
  Extent example{4, 4};
  example.*axis.count = rounded_up(wanted * finest.per_pixel);
  return concat("its narrowest part is ", to_text(pixel / finest.per_pixel, 3), " along ", axis.name,
                " as seen at the sample, where samples are ",
                to_text(pixel / static_cast<double>(supersampling), 3),
                " apart; set simulation.supersampling to at least ", example.*axis.count, " along ",
                axis.name, ", as in {x: ", example.width, ", y: ", example.height, "}");
}

}  // namespace

Extent choose_supersampling(const Experiment& experiment, Energy energy, const SizeAt& size_at) {
  const FinestParts parts(experiment);
  for (const Finest& finest : parts.of_gratings) {
    require(rounded_up(least_across_a_bar * finest.per_pixel) <= most_supersampling,
            "a grating is thousands of times finer than a pixel; check their units");
  }
  const Numerics& numerics = experiment.numerics;
  Extent chosen = numerics.supersampling ? Extent{*numerics.supersampling, *numerics.supersampling}
                                         : automatic(experiment, energy, parts, size_at);
  chosen.height = numerics.supersampling_y.value_or(chosen.height);
  for (const GridAxis& axis : grid_axes) {
    const Finest finest = parts.of_gratings[axis.index];
    const int samples = chosen.*axis.count;
    if (samples < rounded_up(finest.per_pixel)) {
      throw InputError("the grid does not resolve a grating, and would show false fringes: ",
                       shortfall(experiment, axis, finest, samples, least_across_a_bar), ", or to auto");
    }
  }
  return chosen;
}

std::vector<std::string> advice_on_resolution(const Experiment& experiment, Extent supersampling) {
  const FinestParts parts(experiment);
  std::vector<std::string> advice;
  for (const bool periodic : {true, false}) {
    const double least = periodic ? least_across_a_bar : least_across_a_body;
    for (const GridAxis& axis : grid_axes) {
      const Finest finest = (periodic ? parts.of_gratings : parts.of_bodies)[axis.index];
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
