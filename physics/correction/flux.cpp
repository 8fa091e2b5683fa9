#include "physics/correction/flux.hpp"

#include <cmath>

#include "core/text.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

using Factor = std::optional<double> FrameLabel::*;

bool is_usable(std::optional<double> value) { return value > 0 && std::isfinite(*value); }

/// A flat's value beyond `widest` times the projections' is in another unit.
void apply_factor(Flux& flux, const Scan& scan, Factor factor, const std::string& name, double widest) {
  const FrameSource& projections = *scan.projections;
  std::vector<std::optional<double>> values(projections.frames());
  for (int i = 0; i < projections.frames(); ++i) values[i] = projections.label(i).*factor;
  if (const auto bad = std::ranges::find_if_not(values, is_usable); bad != values.end()) {
    if (std::ranges::any_of(values, is_usable)) {
      flux.warnings.push_back(
          concat("the ", name, " is not used: it is missing, or not positive, for ",
                 name_of_frame(projections, static_cast<int>(bad - values.begin()), "frame")));
    }
    return;
  }
  const auto [low, high] = std::ranges::minmax(values);
  if (*high > 10 * *low)
    flux.warnings.push_back(
        concat("the ", name, " goes from ", *low, " to ", *high,
               " over the projections, which are scaled by it; --no-normalize turns that off"));
  bool differs = false;
  const auto multiply = [&](double& product, double value) {
    const double ratio = value / *values[0];
    if (std::abs(ratio - 1) < 1e-6) return;  // The same setting, once stored in single precision.
    product *= ratio;
    differs = true;
  };
  for (std::size_t i = 0; i < values.size(); ++i) multiply(flux.of_projections[i], *values[i]);
  bool has_other_unit = false;
  for (std::size_t series = 0; series < scan.flats.size(); ++series) {
    const FlatSeries& flats = scan.flats[series];
    const double nearest =
        *values[std::clamp<std::ptrdiff_t>(std::lround(flats.position), 0, std::ssize(values) - 1)];
    for (int i = 0; i < flats.frames->frames(); ++i) {
      const std::optional<double> own = flats.frames->label(i).*factor;
      const bool is_comparable = is_usable(own) && std::max(*own / nearest, nearest / *own) < widest;
      has_other_unit = has_other_unit || (is_usable(own) && !is_comparable);
      multiply(flux.of_flats[series][i], is_comparable ? *own : nearest);
    }
  }
  if (has_other_unit)
    flux.warnings.push_back(concat("the ", name, " of some flats is not used: it is over ", widest,
                                   " times above or below that of the projections"));
  if (differs) flux.causes.push_back(name);
}

}  // namespace

Flux flux_of(const Scan& scan, bool is_heeded) {
  Flux flux{.of_projections = std::vector<double>(scan.projections->frames(), 1)};
  for (const FlatSeries& series : scan.flats) flux.of_flats.emplace_back(series.frames->frames(), 1);
  // With no flats, the frames are corrected already.
  if (!is_heeded || scan.flats.empty()) return flux;
  apply_factor(flux, scan, &FrameLabel::exposure_s, "exposure time", 500);
  apply_factor(flux, scan, &FrameLabel::monitor, "beam monitor", 100);
  return flux;
}

}  // namespace phaseline
