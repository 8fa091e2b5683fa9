#include "physics/simulation/planes.hpp"

#include <boost/units/cmath.hpp>

#include "core/text.hpp"
#include "physics/simulation/body_estimates.hpp"

namespace phaseline {
namespace {

Length middle_of(const DepthRange& range) { return (range.from + range.to) / 2.0; }

/// From the front on, slabs of at most `depth` that hold all of the sorted ranges, each trimmed to what it
/// holds. It gives up once there are more than `most`.
std::vector<DepthRange> cover(const std::vector<DepthRange>& ranges, Length depth, int most) {
  std::vector<DepthRange> slabs;
  for (const auto& [from, to] : ranges) {
    if (slabs.empty() || from > slabs.back().from + depth) slabs.push_back({from, from});
    while (to > slabs.back().from + depth && std::ssize(slabs) <= most) {
      const Length cut = slabs.back().from + depth;
      slabs.back().to = cut;
      slabs.push_back({cut, cut});
    }
    slabs.back().to = std::max(slabs.back().to, to);
  }
  return slabs;
}

/// The thinnest slabs of which so many hold all the ranges, by bisection.
std::vector<DepthRange> thinnest_cover(std::vector<DepthRange> ranges, int most) {
  std::ranges::sort(ranges, {}, &DepthRange::from);
  Length too_thin;
  Length enough = std::ranges::max(ranges, {}, &DepthRange::to).to - ranges.front().from;
  for (int halving = 0; halving < 45; ++halving) {
    const Length depth = (too_thin + enough) / 2.0;
    (std::ssize(cover(ranges, depth, most)) > most ? too_thin : enough) = depth;
  }
  return cover(ranges, enough, most);
}

/// The most that any part of a body, and that its middle, lies from the plane where it acts.
struct Misplacement {
  Length of_part;
  Length of_middle;

  void include(const DepthRange& range, Length plane) {
    of_part = std::max({of_part, abs(range.from - plane), abs(range.to - plane)});
    of_middle = std::max(of_middle, abs(middle_of(range) - plane));
  }
};

Misplacement misplacement_of_sample(const Experiment& experiment) {
  Misplacement worst;
  const int slices = experiment.numerics.slices;
  for (const int projection : typical_projections(experiment)) {
    const std::vector<DepthRange> ranges = sample_depths(experiment, projection, 0.5);
    if (slices == 1 || ranges.empty()) {
      for (const DepthRange& range : ranges) worst.include(range, {});
      continue;
    }
    for (const DepthRange& slab : thinnest_cover(ranges, slices)) {
      for (const DepthRange& range : ranges) {
        const DepthRange part{std::max(range.from, slab.from), std::min(range.to, slab.to)};
        if (part.from <= part.to) worst.include(part, middle_of(slab));
      }
    }
  }
  return worst;
}

/// A body that is moved by Δz along the beam changes the image by about λΔz/resolution² of its contrast.
bool matters(const Misplacement& off, Length path, const Experiment& experiment) {
  const Lengths resolution = resolution_of(experiment, true);
  const Length finest = std::min(resolution.x, resolution.y);
  const Length depth_of_field = finest * in(finest, wavelength_of(mean_energy(experiment.source.spectrum)));
  // Far within the depth of field the fringes are faint, but still in proportion to the path to the detector.
  const bool changes_path =
      path.value() > 0 && off.of_middle > 0.1 * path && off.of_middle > 1e-3 * depth_of_field;
  return changes_path || off.of_part > 0.5 * depth_of_field;
}

}  // namespace

Length scaled_depth(const Experiment& experiment, Length z) {
  return Geometry{z, experiment.source.cone_distance()}.effective_distance();
}

std::vector<Slab> slabs_of(const Experiment& experiment, int projection, double share) {
  const int slices = experiment.numerics.slices;
  if (slices == 1) return {{}};
  const std::vector<DepthRange> ranges = sample_depths(experiment, projection, share);
  if (ranges.empty()) return {{}};
  const std::vector<DepthRange> filled = thinnest_cover(ranges, slices);
  const Length endless = std::numeric_limits<double>::infinity() * units::m;
  std::vector<Slab> slabs;
  Length from = -endless;
  for (std::size_t i = 0; i < filled.size(); ++i) {
    const Length to = i + 1 < filled.size() ? middle_of({filled[i].to, filled[i + 1].from}) : endless;
    slabs.push_back({middle_of(filled[i]), DepthRange{std::exchange(from, to), to}});
  }
  return slabs;
}

DepthRange acting_depths(const Experiment& experiment) {
  if (experiment.numerics.slices == 1) return {};
  std::optional<DepthRange> all;
  for (const int projection : typical_projections(experiment)) {
    for (const double share : {0.0, 1.0}) {
      for (const DepthRange& range : sample_depths(experiment, projection, share))
        all = all ? DepthRange{std::min(all->from, range.from), std::max(all->to, range.to)} : range;
    }
  }
  return all.value_or(DepthRange{});
}

std::vector<std::string> advice_on_depth(const Experiment& experiment) {
  std::vector<std::string> advice;
  const Length distance = experiment.detector.distance;
  const int slices = experiment.numerics.slices;
  const Misplacement off = misplacement_of_sample(experiment);
  if (matters(off, distance, experiment) && slices == 1) {
    advice.push_back(concat("the sample reaches ", to_text(off.of_part, 3),
                            " along the beam, but with one slice all of it acts in the plane z = 0, so its "
                            "fringes are wrong: raise simulation.slices"));
  } else if (matters(off, distance, experiment)) {
    advice.push_back(concat("the sample's slabs are up to ", to_text(2.0 * off.of_part, 3),
                            " deep, so its fringes are wrong: raise simulation.slices above ", slices));
  }
  if (const Length last = acting_depths(experiment).to; matters({last - distance, {}}, {}, experiment)) {
    advice.push_back(concat("the sample reaches z = ", to_text(last, 3),
                            ", which is behind the detector: check its position and detector.distance"));
  }
  for (const Body& optic : experiment.optics) {
    if (is_edge_on(optic))
      advice.emplace_back(
          "a flat optical element lies edge on to the beam; to turn it in its plane, use axis: z");
    const Length plane = Experiment::plane_of(optic);
    const Length away = abs(origin_depth(optic) - plane);
    if (!matters({away, away}, distance - plane, experiment)) continue;
    advice.push_back(concat("an optical element at z = ", to_text(origin_depth(optic), 3),
                            " acts in the plane of its group, z = ", to_text(plane, 3),
                            ": list it outside the group"));
  }
  return advice;
}

}  // namespace phaseline
