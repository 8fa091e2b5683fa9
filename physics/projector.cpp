#include "physics/projector.hpp"

#include <Eigen/Geometry>
#include <numeric>

#include "core/error.hpp"
#include "core/kernels/pixel_kernel.hpp"

namespace phaseline {
namespace {

using Eigen::Vector3d;
using Kind = kernels::Solid::Kind;
constexpr int tile = kernels::Project<float>::tile;

double um(Length length) { return in(length, units::um); }
Vector3d um(const Point& point) { return {um(point.x), um(point.y), um(point.z)}; }
kernels::Vector plain(const Vector3d& v) { return {v.x(), v.y(), v.z()}; }

Eigen::Matrix3d matrix_of(const Rotation& rotation) {
  const Vector3d axis(rotation.axis.data());
  if (!(axis.norm() > 0)) throw InputError("the axis of a rotation must not be zero");
  const Eigen::Matrix3d matrix = Eigen::AngleAxisd(rotation.angle.value(), axis.normalized()).toRotationMatrix();
  // A right angle must be exact: a face at 1e-16 rad to the beam would cut rays that graze it.
  return matrix.unaryExpr([](double value) { return std::abs(value) < 1e-15 ? 0 : value; });
}

/// A shape as the kernel sees it, before it is placed.
struct Unplaced {
  Kind kind;
  /// Micrometres for each unit of the solid's own coordinates.
  Vector3d scale;
  /// The half sides of a box around it.
  Vector3d half_size;
};

Unplaced unplaced(const Sphere& sphere) {
  const Vector3d radii = Vector3d::Constant(um(sphere.radius));
  return {Kind::ball, radii, radii};
}

Unplaced unplaced(const Cylinder& cylinder) {
  const Vector3d half(um(cylinder.radius), cylinder.length ? um(*cylinder.length) / 2 : kernels::infinity, um(cylinder.radius));
  return {Kind::cylinder, half, half};
}

Unplaced unplaced(const Box& box) { return {Kind::box, um(box.size) / 2, um(box.size) / 2}; }

Unplaced unplaced(const ThicknessMap& map) {
  const Vector3d scale(um(map.pixel_size.x), um(map.pixel_size.y), 1);
  return {Kind::map, scale, {scale.x() * map.thickness_um.width() / 2, scale.y() * map.thickness_um.height() / 2, 0}};
}

/// The tiles that a body may cover, from first to last; empty if it misses the grid.
struct TileRange {
  Offset first;
  Offset last;
};

TileRange covered_tiles(const Unplaced& shape, const Eigen::Matrix3d& rotation, const Vector3d& centre, const SampleGrid& grid) {
  constexpr double far_um = 1e15;  // Stands in for infinity, which times zero is no number.
  const Vector3d half = shape.half_size.cwiseMin(far_um);
  const Vector3d reach = shape.kind == Kind::ball ? Vector3d((rotation * half.asDiagonal()).rowwise().norm())
                                                  : Vector3d(rotation.cwiseAbs() * half);
  const auto tile_at = [](double position, Length step, double axis, int low, int high) {
    return static_cast<int>(std::clamp<double>(std::floor((position / um(step) + axis) / tile), low, high));
  };
  const Extent tiles{kernels::divide_up(grid.extent.width, tile), kernels::divide_up(grid.extent.height, tile)};
  return {{tile_at(centre.x() - reach.x(), grid.step.x, grid.axis_x, 0, tiles.width),
           tile_at(centre.y() - reach.y(), grid.step.y, grid.axis_y, 0, tiles.height)},
          {tile_at(centre.x() + reach.x(), grid.step.x, grid.axis_x, -1, tiles.width - 1),
           tile_at(centre.y() + reach.y(), grid.step.y, grid.axis_y, -1, tiles.height - 1)}};
}

Extent tiles_of(Extent grid) { return {kernels::divide_up(grid.width, tile), kernels::divide_up(grid.height, tile)}; }

}  // namespace

Projector::Projector(Backend& backend, const std::vector<Body>& bodies, int materials, const SampleGrid& grid)
    : backend_(&backend), grid_(grid), materials_(materials) {
  const Extent tiles = tiles_of(grid.extent);
  std::vector<kernels::Solid> solids;
  std::vector<std::vector<int>> by_tile(tiles.area() * materials);
  for (const Body& body : bodies) {
    const Unplaced shape = std::visit([](const auto& one) { return unplaced(one); }, body.shape);
    if (!(shape.scale.array() > 0).all()) throw InputError("a body's size must be positive");
    if (body.material < 0 || body.material >= materials) throw InputError("there is no material number ", body.material);
    const Eigen::Matrix3d rotation = matrix_of(body.rotation);
    if (std::isinf(shape.scale.y()) && rotation.col(1).head<2>().isZero(0)) {
      throw InputError("an endless cylinder lies along the beam; give it a length");
    }
    const Eigen::Matrix3d rows = shape.scale.cwiseInverse().asDiagonal() * rotation.transpose();
    kernels::Solid solid{shape.kind, {plain(rows.row(0)), plain(rows.row(1)), plain(rows.row(2))}, plain(um(body.position)), nullptr, {}};
    if (const auto* map = std::get_if<ThicknessMap>(&body.shape)) {
      map->thickness_um.require(Memory::host, map->thickness_um.extent(), PixelType::float64);
      solid.position = plain(um(body.position) - rotation * shape.half_size);
      solid.values = maps_.emplace_back(upload(backend, map->thickness_um)).data<double>();
      solid.extent = map->thickness_um.extent();
    }
    const TileRange range = covered_tiles(shape, rotation, um(body.position), grid);
    for (int y = range.first.y; y <= range.last.y; ++y) {
      for (int x = range.first.x; x <= range.last.x; ++x) {
        by_tile[tiles.index(x, y, body.material)].push_back(static_cast<int>(solids.size()));
      }
    }
    solids.push_back(solid);
  }
  std::vector<int> starts{0};
  std::vector<int> lists;
  for (const std::vector<int>& list : by_tile) {
    lists.insert(lists.end(), list.begin(), list.end());
    starts.push_back(static_cast<int>(lists.size()));
  }
  solids_ = upload_table(backend, solids);
  list_starts_ = upload_table(backend, starts);
  lists_ = upload_table(backend, lists);
}

void Projector::run(const Image& thickness) {
  const Precision precision = precision_for(thickness.type());
  thickness.require(backend_->memory(), grid_.extent, real_type(precision));
  if (thickness.frames() != materials_) throw InputError("expected a frame for each of ", counted(materials_, "material"));
  const double step_x = um(grid_.step.x);
  const double step_y = um(grid_.step.y);
  const kernels::RayGrid rays{grid_.extent, (0.5 - grid_.axis_x) * step_x, (0.5 - grid_.axis_y) * step_y, step_x, step_y};
  with_real(precision, [&]<class Real>(Real) {
    backend_->launch({kernels::Project<Real>{rays, solids_.data<kernels::Solid>(), tiles_of(grid_.extent), list_starts_.data<int>(),
                                             lists_.data<int>(), thickness.data<Real>()}},
                     grid_.extent, materials_);
  });
}

}  // namespace phaseline
