#include "physics/bodies/parts.hpp"

#include "core/error.hpp"

namespace phaseline {
namespace {

using Eigen::Vector3d;
using kernels::infinity;
using Kind = kernels::Solid::Kind;
using Parts = std::vector<Part>;

Part centred_part(Kind kind, const Vector3d& scale, const Vector3d& half_size,
                  std::array<double, 4> sizes = {}) {
  return {{.sizes = sizes, .kind = kind}, scale, Vector3d::Zero(), Vector3d::Zero(), half_size};
}

Parts balls_as(Kind kind, const std::vector<Ball>& balls, double reach) {
  Parts parts;
  parts.reserve(balls.size());
  for (const Ball& ball : balls) {
    const Vector3d radii = Vector3d::Constant(reach * in_um(ball.radius));
    parts.push_back(
        {{.sizes = {radii.x()}, .kind = kind}, radii, in_um(ball.centre), in_um(ball.centre), radii});
  }
  return parts;
}

/// Pixels or voxels, whose own coordinates start at a corner.
Parts sampled(Kind kind, const Image& image, const Vector3d& step, int depth, int label) {
  const Vector3d half = step.cwiseProduct(Vector3d(image.width(), image.height(), depth)) / 2;
  return {{{.kind = kind, .label = label, .extent = image.extent(), .depth = depth},
           step,
           -half,
           Vector3d::Zero(),
           half}};
}

double thickness_of(Length thickness) {
  if (!(thickness.value() > 0)) throw InputError("a body's thickness must be positive");
  return in_um(thickness);
}

Parts split_up(const Sphere& sphere) { return balls_as(Kind::sphere, {{{}, sphere.radius}}, 1); }
Parts split_up(const Spheres& spheres) { return balls_as(Kind::sphere, spheres.balls, 1); }
Parts split_up(const Metaballs& metaballs) { return balls_as(Kind::metaball, metaballs.balls, 2); }
Parts split_up(const Ellipsoid& ellipsoid) {
  return {centred_part(Kind::ball, in_um(ellipsoid.radii), in_um(ellipsoid.radii))};
}
Parts split_up(const Box& box) { return {centred_part(Kind::box, in_um(box.size) / 2, in_um(box.size) / 2)}; }

Parts split_up(const Cylinder& cylinder) {
  const Vector3d half(in_um(cylinder.radius), cylinder.length ? in_um(*cylinder.length) / 2 : infinity,
                      in_um(cylinder.radius));
  return {centred_part(Kind::cylinder, half, half)};
}

Parts split_up(const Voxels& voxels) {
  voxels.labels.require(Memory::host, voxels.labels.extent(), PixelType::uint16);
  return sampled(Kind::voxels, voxels.labels, in_um(voxels.voxel_size), voxels.labels.frames(), voxels.label);
}

Parts split_up(const Mesh& mesh) {
  const Vector3d low(mesh.bounds()[0].data());
  const Vector3d high(mesh.bounds()[1].data());
  return {{{.kind = Kind::box}, Vector3d::Ones(), Vector3d::Zero(), (low + high) / 2, (high - low) / 2}};
}

Parts split_up(const ThicknessMap& map) {
  map.thickness_um.require(Memory::host, map.thickness_um.extent(), PixelType::float64);
  return sampled(Kind::map, map.thickness_um, {in_um(map.pixel_size.x), in_um(map.pixel_size.y), 1}, 0, 0);
}

Parts split_up(const Grating& grating) {
  const double period = in_um(grating.period);
  const Vector3d half = grating.size ? Vector3d(in_um(grating.size->x) / 2, in_um(grating.size->y) / 2, 0)
                                     : Vector3d(infinity, infinity, 0);
  return {centred_part(Kind::grating, {period, 1, 1}, half,
                       {thickness_of(grating.thickness), grating.duty_cycle, half.x() / period, half.y()})};
}

Parts split_up(const SiemensStar& star) {
  const double radius = in_um(star.radius);
  return {centred_part(Kind::star, {radius, radius, 1}, {radius, radius, 0},
                       {thickness_of(star.thickness), static_cast<double>(star.spokes)})};
}

Parts split_up(const Lens& lens) {
  if (!(lens.radius.value() > 0)) throw InputError("a lens's radius must be positive");
  const double rim = in_um(lens.aperture) / 2;
  return {centred_part(Kind::lens, {rim, rim, 1}, {infinity, infinity, 0},
                       {lens.count * in_um(lens.web), lens.count * rim * rim / in_um(lens.radius)})};
}

Parts split_up(const Aperture& aperture) {
  return {centred_part(Kind::aperture, {in_um(aperture.opening.x) / 2, in_um(aperture.opening.y) / 2, 1},
                       {infinity, infinity, 0},
                       {thickness_of(aperture.thickness), aperture.round ? 1.0 : 0.0})};
}

}  // namespace

std::vector<Part> parts_of(const Shape& shape) {
  Parts parts = std::visit([](const auto& one) { return split_up(one); }, shape);
  for (const Part& part : parts) {
    if (!(part.scale.array() > 0).all()) throw InputError("a body's size must be positive");
  }
  return parts;
}

Eigen::Isometry3d transform_of(const Pose& pose) {
  const Vector3d axis(pose.rotation.axis.data());
  if (!(axis.norm() > 0)) throw InputError("the axis of a rotation must not be zero");
  return Eigen::Translation3d(in_um(pose.position)) *
         Eigen::AngleAxisd(pose.rotation.angle.value(), axis.normalized());
}

Eigen::Isometry3d transform_of(const Body& body, Time time, const std::vector<Pose>& stage) {
  Eigen::Isometry3d transform = Eigen::Isometry3d::Identity();
  for (const Placement& placement : body.placements) transform = transform_of(placement.at(time)) * transform;
  for (const Pose& pose : stage) transform = transform_of(pose) * transform;
  // A right angle must be exact: a face at 1e-16 rad to the beam would cut rays that graze it.
  transform.linear() =
      transform.linear().unaryExpr([](double value) { return std::abs(value) < 1e-15 ? 0 : value; });
  return transform;
}

Eigen::AlignedBox3d placed_bounds(const Part& part, const Eigen::Isometry3d& transform, double limit) {
  const Vector3d half =
      part.half_size.unaryExpr([limit](double value) { return std::isinf(value) ? limit : value; });
  const Kind kind = part.solid.kind;
  const bool round = kind == Kind::sphere || kind == Kind::ball || kind == Kind::metaball;
  const Vector3d reach = round ? Vector3d((transform.linear() * half.asDiagonal()).rowwise().norm())
                               : Vector3d(transform.linear().cwiseAbs() * half);
  const Vector3d centre = transform * part.centre;
  return {centre - reach, centre + reach};
}

}  // namespace phaseline
