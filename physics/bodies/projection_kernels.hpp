// The pixel kernel that projects solids.
#pragma once

#include "physics/bodies/grating_rays.hpp"
#include "physics/bodies/mesh_kernels.hpp"
#include "physics/bodies/metaballs.hpp"

namespace phaseline::kernels {

/// A solid in the list of a tile.
struct TileEntry {
  int solid;
  /// For a solid that displaces the list's material: the host's solid if that is convex, else `unclipped`.
  int host;

  static constexpr int adds = -1;
  static constexpr int unclipped = -2;
};

/// Samples of one tile that share a walk through its list: along a row, or `stride` rows apart down a column.
template <int Most, bool AlongRow>
struct Run {
  static constexpr int most = Most;
  static constexpr bool along_row = AlongRow;

  Offset first;
  int stride;
  int count;

  [[nodiscard]] PHASELINE_HD int x(int i) const { return AlongRow ? first.x + i : first.x; }
  [[nodiscard]] PHASELINE_HD int y(int i) const { return AlongRow ? first.y : first.y + i * stride; }
};

/// The thickness of each material (one a frame) along each ray. A pixel visits only the solids listed for its
/// tile, and in a fixed order, so the cost follows the area that they cover and the result never varies.
template <class Real>
struct Project {
  static constexpr int tile = 64;

  RayGrid grid;
  const PlacedSolid* placed;
  Extent tiles;
  const int* list_starts;  ///< [material][tile], and the end of the last list
  const TileEntry* lists;
  FixedDepth* mesh_depths;  ///< null without meshes; left at zero for the next time
  Real* thickness;

  PHASELINE_HD void operator()(int x, int y, int material) const { column<1>(x, y, 1, material); }

  template <int Rows>
  PHASELINE_HD void column(int x, int top, int stride, int material) const {
    const Run<Rows, false> run{{x, top}, stride, clamp(divide_up(grid.extent.height - top, stride), 0, Rows)};
    if (write_spheres(run, material)) add_others_apart(*this, run, material);
  }

  void row(int y, int material) const {
    for (int x = 0; x < grid.extent.width; x += tile) {
      const Run<tile, true> run{{x, y}, 1, std::min(tile, grid.extent.width - x)};
      if (write_spheres(run, material)) add_others(run, material);
    }
  }

  [[nodiscard]] PHASELINE_HD std::span<const TileEntry> list_at(Offset at, int material) const {
    const int* starts = list_starts + tiles.index(at.x / tile, at.y / tile, material);
    return {lists + starts[0], lists + starts[1]};
  }

  /// Spheres in a parallel beam are most of what is projected, and need no ray.
  [[nodiscard]] PHASELINE_HD bool is_simple(TileEntry entry) const {
    return grid.divergence == 0 && entry.host == TileEntry::adds &&
           placed[entry.solid].template as<solids::Sphere>() != nullptr;
  }

  /// Returns whether anything else lies there.
  template <class Samples>
  [[nodiscard]] PHASELINE_HD bool write_spheres(Samples run, int material) const {
    const Vector first = grid.ray(run.first.x, run.first.y).origin;
    const double step = Samples::along_row ? grid.step_x : run.stride * grid.step_y;
    std::array<Real, Samples::most> chords{};
    bool has_others = mesh_depths != nullptr;
    for (const TileEntry entry : list_at(run.first, material)) {
      if (!is_simple(entry)) {
        has_others = true;
        continue;
      }
      const PlacedSolid& sphere = placed[entry.solid];
      const Vector offset = first - sphere.position;
      const double radius = sphere.as<solids::Sphere>()->radius;
      const double along = Samples::along_row ? offset.x : offset.y;
      const double across = Samples::along_row ? offset.y : offset.x;
      const double reach2 = radius * radius - across * across;
      if (reach2 <= 0) continue;
      const auto room_before = static_cast<Real>(sphere.position.z - grid.slab.enter);
      const auto room_behind = static_cast<Real>(grid.slab.leave - sphere.position.z);
      for (int i = 0; i < Samples::most; ++i) {
        const double away = along + i * step;
        const auto half2 = static_cast<Real>(reach2 - away * away);
        if (half2 <= 0) continue;
        const Real half = std::sqrt(half2);
        const Real chord =
            (half < room_before ? half : room_before) + (half < room_behind ? half : room_behind);
        chords[i] += chord > 0 ? chord : 0;
      }
    }
    for (int i = 0; i < Samples::most; ++i) {
      if (i < run.count) thickness[grid.extent.index(run.x(i), run.y(i), material)] = chords[i];
    }
    return has_others;
  }

  template <class Samples>
  PHASELINE_HD void add_others(Samples run, int material) const {
    std::array<double, Samples::most> sums{};
    for (int i = 0; mesh_depths != nullptr && i < run.count; ++i) {
      FixedDepth& depth = mesh_depths[grid.extent.index(run.x(i), run.y(i), material)];
      sums[i] = static_cast<double>(static_cast<std::int64_t>(depth)) / fixed_per_um;
      depth = 0;
    }
    for (std::span<const TileEntry> rest = list_at(run.first, material); !rest.empty();) {
      const std::span<const TileEntry> body = rest.first(entries_that_merge(rest));
      if (!is_simple(body[0])) add_chords(body, run, sums);
      rest = rest.subspan(body.size());
    }
    for (int i = 0; grid.divergence != 0 && i < run.count; ++i) {
      const Vector direction = grid.ray(run.x(i), run.y(i)).direction;
      sums[i] *= std::sqrt(dot(direction, direction));
    }
    for (int i = 0; i < run.count; ++i) {
      Real& pixel = thickness[grid.extent.index(run.x(i), run.y(i), material)];
      pixel = static_cast<Real>(pixel + sums[i]);
    }
  }

  template <class Samples>
  PHASELINE_HD_COLD static void add_others_apart(const Project& self, Samples run, int material) {
    self.add_others(run, material);
  }

  /// The metaballs of one body follow each other; any other solid stands alone.
  [[nodiscard]] PHASELINE_HD std::size_t entries_that_merge(std::span<const TileEntry> list) const {
    const auto* first = placed[list[0].solid].template as<solids::Metaball>();
    std::size_t count = 1;
    for (; first != nullptr && count < list.size() && list[count].host == list[0].host; ++count) {
      const auto* other = placed[list[count].solid].template as<solids::Metaball>();
      if (other == nullptr || other->body != first->body) break;
    }
    return count;
  }

  /// The form is looked up once for the whole run, so that the CPU can vectorise the loop over it.
  template <class Samples>
  PHASELINE_HD void add_chords(std::span<const TileEntry> body, Samples run,
                               std::array<double, Samples::most>& sums) const {
    const TileEntry entry = body[0];
    std::array<Span, Samples::most> slabs;
    for (int i = 0; i < run.count; ++i) slabs[i] = grid.slab;
    if (entry.host >= 0) {
      const PlacedSolid& host = placed[entry.host];
      for (int i = 0; i < run.count; ++i)
        slabs[i] = host.span(grid.ray(run.x(i), run.y(i))).within(grid.slab);
    }
    const double sign = entry.host == TileEntry::adds ? 1 : -1;
    const PlacedSolid& solid = placed[entry.solid];
    solid.visit([&]<class Form>(const Form& form) {
      for (int i = 0; i < run.count; ++i) {
        const Ray ray = grid.ray(run.x(i), run.y(i));
        if constexpr (std::is_same_v<Form, solids::Metaball>) {
          const auto ray_of = [&](int ball) { return placed[body[ball].solid].template own_ray<Form>(ray); };
          sums[i] += sign * chord_of_metaballs(ray_of, static_cast<int>(body.size()), slabs[i]);
        } else if constexpr (std::is_same_v<Form, solids::Grating>) {
          sums[i] += sign * chord_of(form, grating_ray(solid, grid, run.x(i), run.y(i)), slabs[i]);
        } else {
          sums[i] += sign * chord_of(form, solid.own_ray<Form>(ray), slabs[i]);
        }
      }
    });
  }
};

using ProjectionKernels = InBothPrecisions<Project>;
ProjectionKernels family_of(ProjectionKernels);

}  // namespace phaseline::kernels
