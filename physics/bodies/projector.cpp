#include "physics/bodies/projector.hpp"

#include <numeric>

#include "core/error.hpp"
#include "physics/bodies/projection_kernels.hpp"
#include "physics/bodies/voxel_projector.hpp"

namespace phaseline {
namespace {

using kernels::divide_up;
using kernels::TileEntry;
constexpr int tile = kernels::Project<float>::tile;
/// Stands in for infinity, which times zero is no number.
constexpr double far_um = 1e15;

bool is_convex(const Part& part) {
  return std::visit([]<class Form>(const Form&) { return kernels::Convex<Form>; }, part.form);
}
Extent list_extent(std::int64_t items) {
  return {kernels::list_width, static_cast<int>(divide_up<std::int64_t>(items, kernels::list_width))};
}

/// In strides near the golden section, so that a ragged edge has no coarse teeth to diffract.
kernels::Stagger stagger_of(int origin, int period) {
  auto stride = static_cast<int>(std::lround(period * (2 - std::numbers::phi)));
  while (std::gcd(stride, period) != 1) ++stride;
  return {origin, period, stride};
}

kernels::RayGrid rays_of(const View& view) {
  const SampleGrid& grid = view.grid;
  return {.extent = grid.extent,
          .axis_x = grid.axis_x - 0.5,
          .axis_y = grid.axis_y - 0.5,
          .step_x = in_um(grid.step.x),
          .step_y = in_um(grid.step.y),
          .divergence = view.source_distance ? 1 / in_um(*view.source_distance) : 0,
          .slab = view.slab ? kernels::Span{in_um(view.slab->from), in_um(view.slab->to)} : kernels::Span{},
          .by_column = stagger_of(view.staggered_pixel.origin.x, view.staggered_pixel.extent.width),
          .by_row = stagger_of(view.staggered_pixel.origin.y, view.staggered_pixel.extent.height)};
}

Eigen::AlignedBox3d bounds_of(const kernels::PlacedSolid& solid, const Part& part,
                              const Eigen::Isometry3d& transform) {
  // Spheres come by the thousand in every view.
  const auto* sphere = solid.as<solids::Sphere>();
  if (sphere == nullptr) return placed_bounds({&part, 1}, transform, far_um);
  const Eigen::Array3d centre = to_eigen(solid.position);
  return {(centre - sphere->radius).matrix(), (centre + sphere->radius).matrix()};
}

/// The tiles that a box may cover; empty if it misses the grid or the slab.
Region covered_tiles(const Eigen::AlignedBox3d& box, const kernels::RayGrid& rays, Extent tiles) {
  if (box.max().z() < rays.slab.enter || box.min().z() > rays.slab.leave) return {};
  const double nearest = 1 + box.min().z() * rays.divergence;
  if (nearest <= 0) return {{}, tiles};
  // How much the rays magnify it on their way to z = 0.
  const double largest = 1 / nearest;
  const double least = 1 / (1 + box.max().z() * rays.divergence);
  const auto along = [&](int axis, double step, double centre, int count) {
    const double low = box.min()[axis] * (box.min()[axis] < 0 ? largest : least);
    const double high = box.max()[axis] * (box.max()[axis] > 0 ? largest : least);
    const double first = std::clamp<double>((low / step + centre + 0.5) / tile, 0, count);
    const double end = std::clamp<double>((high / step + centre + 0.5) / tile + 1, 0, count);
    return std::pair(static_cast<int>(first), static_cast<int>(end) - static_cast<int>(first));
  };
  const auto [left, width] = along(0, rays.step_x, rays.axis_x, tiles.width);
  const auto [top, height] = along(1, rays.step_y, rays.axis_y, tiles.height);
  return {{left, top}, {width, height}};
}

}  // namespace

class Projector::Implementation {
 public:
  Implementation(Backend& backend, const std::vector<Body>& bodies, int materials)
      : backend_(&backend), bodies_(&bodies), materials_(materials), voxels_(backend) {
    for (const Body& body : bodies) {
      require(body.material >= 0 && body.material < materials, "there is no material number ", body.material);
      require(!body.inside || (*body.inside >= 0 && *body.inside < std::ssize(prepared_)),
              "a body's host must come before it");
      const auto* host = body.inside ? std::get_if<Voxels>(&bodies[*body.inside].shape) : nullptr;
      require(
          host == nullptr || !host->is_graded(),
          "a body cannot be inside a graded volume; clear its place in the volume, and list it beside that");
      prepared_.push_back(prepare(body.shape, static_cast<int>(prepared_.size())));
    }
  }

  void run(const View& view, const Image& thickness) {
    const Precision precision = precision_for(thickness.type());
    thickness.require(backend_->memory(), view.grid.extent, real_type(precision));
    require(thickness.frames() == materials_, "expected a frame for each of ",
            counted(materials_, "material"));
    const kernels::RayGrid rays = rays_of(view);
    const Extent tiles{divide_up(rays.extent.width, tile), divide_up(rays.extent.height, tile)};
    solids_.clear();
    footprints_.clear();
    bool has_meshes = false;
    for (Prepared& body : prepared_) body.convex_solid = TileEntry::unclipped;
    for (const Staged& staged : view.bodies) {
      const Body& body = bodies_->at(staged.body);
      const Eigen::Isometry3d transform = placed(staged, view.time);
      check_placement(staged.body, transform, rays);
      if (const auto* mesh = std::get_if<Mesh>(&body.shape)) {
        rasterise(*mesh, staged.body, transform, rays);
        has_meshes = true;
      } else if (const auto* voxels = std::get_if<Voxels>(&body.shape)) {
        voxels_.add(*voxels, body.material, place(prepared_[staged.body].parts[0], transform), host_of(body));
      } else {
        add_solids(staged.body, transform, rays, tiles);
      }
    }
    list_by_tile(tiles);
    const kernels::PlacedSolid* solids = solid_table_.fill(*backend_, solids_);
    with_real(precision, [&]<class Real>(Real) {
      backend_->launch(kernels::Project<Real>{rays, solids, tiles, start_table_.fill(*backend_, starts_),
                                              entry_table_.fill(*backend_, entries_),
                                              has_meshes ? mesh_depths_.data<kernels::FixedDepth>() : nullptr,
                                              thickness.data<Real>()},
                       rays.extent, materials_);
    });
    voxels_.run(rays, solids, thickness);
  }

 private:
  struct Prepared {
    std::vector<Part> parts;
    Image map;
    Image vertices;
    Image triangles;
    Image placed_vertices;
    /// Its place among this view's solids, if it is one convex one.
    int convex_solid = TileEntry::unclipped;
  };

  struct Footprint {
    Region tiles;
    int material;
    TileEntry entry;
  };

  [[nodiscard]] Eigen::Isometry3d placed(const Staged& staged, Time time) const {
    return transform_of(bodies_->at(staged.body), time,
                        staged.stage != nullptr ? *staged.stage : std::vector<Pose>{});
  }

  [[nodiscard]] std::optional<VoxelProjector::Host> host_of(const Body& body) const {
    if (!body.inside) return std::nullopt;
    const int solid = prepared_[*body.inside].convex_solid;
    return {{(*bodies_)[*body.inside].material, solid >= 0 ? std::optional(solid) : std::nullopt}};
  }

  Prepared prepare(const Shape& shape, int index) {
    Prepared body{parts_of(shape)};
    if (const auto* map = std::get_if<ThicknessMap>(&shape)) {
      body.map = upload(*backend_, map->thickness_um);
      std::get<solids::ThicknessMap>(body.parts[0].form).thickness = body.map.data<double>();
    }
    if (std::holds_alternative<Metaballs>(shape)) {
      for (Part& part : body.parts) std::get<solids::Metaball>(part.form).body = index;
    }
    if (const auto* mesh = std::get_if<Mesh>(&shape)) {
      body.vertices = upload_table(*backend_, mesh->surface().vertices);
      body.triangles = upload_table(*backend_, mesh->surface().triangles);
      body.placed_vertices =
          backend_->allocate({body.vertices.width(), sizeof(kernels::GridVertex)}, PixelType::uint8, 1);
    }
    return body;
  }

  void check_placement(int index, const Eigen::Isometry3d& transform, const kernels::RayGrid& rays) const {
    const bool has_slab = std::isfinite(rays.slab.length());
    const std::vector<Part>& parts = prepared_[index].parts;
    const auto is_endless = [](const Part& part) { return std::isinf(part.outline.scale.y); };
    if (!has_slab && transform.linear().col(1).head<2>().isZero(0) && std::ranges::any_of(parts, is_endless))
      throw InputError("an endless cylinder lies along the beam; give it a length");
    if (rays.divergence != 0 && placed_bounds(parts, transform, 0).min().z() * rays.divergence <= -1)
      throw InputError("a body reaches the source or lies behind it");
  }

  void add_solids(int index, const Eigen::Isometry3d& transform, const kernels::RayGrid& rays, Extent tiles) {
    const Body& body = (*bodies_)[index];
    Prepared& prepared = prepared_[index];
    const std::size_t first = footprints_.size();
    const bool can_host = prepared.parts.size() == 1 && is_convex(prepared.parts[0]);
    if (can_host) prepared.convex_solid = static_cast<int>(solids_.size());
    for (const Part& part : prepared.parts) {
      const kernels::PlacedSolid solid = place(part, transform);
      const Region covered = covered_tiles(bounds_of(solid, part, transform), rays, tiles);
      if (covered.extent.area() == 0 && !can_host) continue;
      footprints_.push_back({covered, body.material, {static_cast<int>(solids_.size()), TileEntry::adds}});
      solids_.push_back(solid);
    }
    if (std::holds_alternative<Metaballs>(body.shape)) sort_by_front(std::span(footprints_).subspan(first));
    for (std::size_t i = first, end = footprints_.size(); body.inside && i < end; ++i) {
      const Footprint own = footprints_[i];
      footprints_.push_back({own.tiles,
                             (*bodies_)[*body.inside].material,
                             {own.entry.solid, prepared_[*body.inside].convex_solid}});
    }
  }

  void sort_by_front(std::span<Footprint> metaballs) const {
    std::ranges::stable_sort(metaballs, {}, [&](const Footprint& footprint) {
      const kernels::PlacedSolid& ball = solids_[footprint.entry.solid];
      return ball.position.z - 1 / ball.as<solids::Metaball>()->inverse_reach;
    });
  }

  /// A counting sort, which keeps the solids of each tile in their order.
  void list_by_tile(Extent tiles) {
    const auto for_each_tile = [&](const Footprint& footprint, const auto& visit) {
      for (int y = 0; y < footprint.tiles.extent.height; ++y) {
        int* row =
            &starts_[tiles.index(footprint.tiles.origin.x, footprint.tiles.origin.y + y, footprint.material)];
        for (int x = 0; x < footprint.tiles.extent.width; ++x) visit(row[x]);
      }
    };
    starts_.assign(tiles.area() * materials_ + 1, 0);
    std::int64_t total = 0;
    for (const Footprint& footprint : footprints_) total += footprint.tiles.extent.area();
    if (total > 1 << 28)
      throw MemoryError("the bodies overlap too much: together they cover ", total / tiles.area(),
                        " times the field");
    for (const Footprint& footprint : footprints_) for_each_tile(footprint, [](int& count) { ++count; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    entries_.resize(total);
    std::for_each(footprints_.rbegin(), footprints_.rend(), [&](const Footprint& footprint) {
      for_each_tile(footprint, [&](int& end) { entries_[--end] = footprint.entry; });
    });
  }

  void rasterise(const Mesh& mesh, int index, const Eigen::Isometry3d& transform,
                 const kernels::RayGrid& rays) {
    if (mesh_depths_.extent() != rays.extent) {
      const Image zeros(rays.extent, PixelType::uint64, materials_);
      std::memset(zeros.data(), 0, zeros.bytes());
      mesh_depths_ = upload(*backend_, zeros);
    }
    const Body& body = (*bodies_)[index];
    const Prepared& prepared = prepared_[index];
    auto* vertices = prepared.placed_vertices.data<kernels::GridVertex>();
    const int count = prepared.vertices.width();
    backend_->launch(
        kernels::PlaceVertices{prepared.vertices.data<kernels::Vector>(), count, rows_of(transform.linear()),
                               plain(transform.translation()), rays, vertices},
        list_extent(count));
    const auto depths = [&](int material) {
      return mesh_depths_.frame(material).data<kernels::FixedDepth>();
    };
    for (const Mesh::SizeClass& size : mesh.size_classes()) {
      // Each thread takes up to 64 samples of the largest box that such a triangle can have.
      const double samples = std::min(size.longest_edge * size.longest_edge / (rays.step_x * rays.step_y),
                                      static_cast<double>(rays.extent.area()));
      const int lane_bits =
          std::clamp(std::ilogb(samples + 1) - 6, 0, std::min(16, 36 - std::ilogb(size.count)));
      backend_->launch(
          kernels::Rasterise{vertices, prepared.triangles.data<std::array<int, 3>>() + size.first, size.count,
                             lane_bits, rays, depths(body.material),
                             body.inside ? depths((*bodies_)[*body.inside].material) : nullptr},
          list_extent(std::int64_t{size.count} << lane_bits));
    }
  }

  Backend* backend_;
  const std::vector<Body>* bodies_;
  int materials_;
  VoxelProjector voxels_;
  std::vector<Prepared> prepared_;
  Image mesh_depths_;

  std::vector<Footprint> footprints_;
  std::vector<kernels::PlacedSolid> solids_;
  std::vector<int> starts_;
  std::vector<TileEntry> entries_;
  ReusedTable solid_table_;
  ReusedTable start_table_;
  ReusedTable entry_table_;
};

Projector::Projector(Backend& backend, const std::vector<Body>& bodies, int materials)
    : implementation_(std::make_unique<Implementation>(backend, bodies, materials)) {}
Projector::~Projector() = default;

void Projector::run(const View& view, const Image& thickness) { implementation_->run(view, thickness); }

Image project(Backend& backend, const std::vector<Body>& bodies, int materials, const SampleGrid& grid,
              Precision precision, std::optional<Length> source_distance) {
  View view{.grid = grid, .source_distance = source_distance};
  for (int body = 0; body < std::ssize(bodies); ++body) view.bodies.push_back({body});
  Image thickness = backend.allocate(grid.extent, real_type(precision), materials);
  Projector projector(backend, bodies, materials);
  projector.run(view, thickness);
  backend.wait();
  return thickness;
}

}  // namespace phaseline
