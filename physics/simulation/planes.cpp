#include "physics/simulation/planes.hpp"

#include <boost/units/cmath.hpp>

#include "core/text.hpp"
#include "physics/simulation/body_estimates.hpp"

namespace phaseline {
namespace {

Length middle_of(const DepthRange& range) { return (range.from + range.to) / 2.0; }
Length depth_of(const DepthRange& range) { return range.to - range.from; }

/// Joins ranges unless the gap between them is wider than one of so many equal slabs.
std::vector<DepthRange> clusters_of(std::vector<DepthRange> ranges, int slabs) {
  std::ranges::sort(ranges, {}, &DepthRange::from);
  const Length whole = std::ranges::max(ranges, {}, &DepthRange::to).to - ranges.front().from;
  std::vector<DepthRange> clusters{ranges.front()};
  for (const DepthRange& range : ranges) {
    if (range.from - clusters.back().to > whole / static_cast<double>(slabs)) clusters.push_back(range);
    clusters.back().to = std::max(clusters.back().to, range.to);
  }
  return clusters;
}

/// One for each cluster, and the rest in proportion to their depths.
std::vector<int> share_out(int slabs, const std::vector<DepthRange>& clusters) {
  Length total;
  for (const DepthRange& cluster : clusters) total += depth_of(cluster);
  const int spare = slabs - static_cast<int>(clusters.size());
  std::vector<int> counts;
  Length so_far;
  int given = 0;
  for (const DepthRange& cluster : clusters) {
    so_far += depth_of(cluster);
    const int due = total.value() > 0 ? static_cast<int>(std::lround(spare * in(so_far, total))) : 0;
    counts.push_back(1 + due - std::exchange(given, due));
  }
  return counts;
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
    const std::vector<DepthRange> clusters = clusters_of(ranges, slices);
    const std::vector<int> counts = share_out(slices, clusters);
    for (std::size_t i = 0; i < clusters.size(); ++i)
      worst.of_part = std::max<Length>(worst.of_part, depth_of(clusters[i]) / (2.0 * counts[i]));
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
  const std::vector<DepthRange> clusters = clusters_of(ranges, slices);
  const std::vector<int> counts = share_out(slices, clusters);
  const Length endless = std::numeric_limits<double>::infinity() * units::m;
  std::vector<Slab> slabs;
  Length from = -endless;
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    const auto cut = [&](double at) -> Length {
      return clusters[i].from + depth_of(clusters[i]) * (at / counts[i]);
    };
    const Length last_end =
        i + 1 < clusters.size() ? middle_of({clusters[i].to, clusters[i + 1].from}) : endless;
    for (int slab = 1; slab <= counts[i]; ++slab) {
      const Length to = slab < counts[i] ? cut(slab) : last_end;
      slabs.push_back({cut(slab - 0.5), DepthRange{std::exchange(from, to), to}});
    }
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
                            " deep, which is beyond the depth of field: raise simulation.slices above ",
                            slices));
  }
  if (const Length last = acting_depths(experiment).to; matters({last - distance, {}}, {}, experiment)) {
    advice.push_back(concat("the sample reaches z = ", to_text(last, 3),
                            ", which is behind the detector: check its position and detector.distance"));
  }
  for (const Body& optic : experiment.optics) {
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
