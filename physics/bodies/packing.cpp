#include <unordered_map>

#include "core/error.hpp"
#include "core/kernels/noise.hpp"
#include "physics/bodies/body.hpp"

namespace phaseline {
namespace {

using Triple = std::array<double, 3>;

/// The spheres placed so far, in cells as wide as the largest, so that only neighbouring cells can touch.
class Occupancy {
 public:
  explicit Occupancy(double largest_radius) : cell_(2 * largest_radius) {}

  void add(const Triple& centre, double radius) { cells_[key(centre, own_cell)].push_back({centre, radius}); }

  [[nodiscard]] bool is_free(const Triple& centre, double radius) const {
    for (int neighbour = 0; neighbour < cells_around; ++neighbour) {
      const auto found = cells_.find(key(centre, neighbour));
      if (found == cells_.end()) continue;
      for (const auto& [other, other_radius] : found->second) {
        const double distance = std::hypot(centre[0] - other[0], centre[1] - other[1], centre[2] - other[2]);
        if (distance < radius + other_radius) return false;
      }
    }
    return true;
  }

 private:
  static constexpr int cells_around = 3 * 3 * 3;
  static constexpr int own_cell = cells_around / 2;

  [[nodiscard]] std::uint64_t key(const Triple& point, int neighbour) const {
    std::uint64_t hash = 0;
    for (const double coordinate : point) {
      hash = hash * 0x200003 +
             static_cast<std::uint64_t>(std::llrint(std::floor(coordinate / cell_)) + neighbour % 3);
      neighbour /= 3;
    }
    return hash;
  }

  double cell_;
  std::unordered_map<std::uint64_t, std::vector<std::pair<Triple, double>>> cells_;
};

/// Half the container's size, and the axes along which it is round.
struct Container {
  Triple half;
  Triple roundness;
};

Container container_of(const PackingSpec& spec) {
  if (const auto* box = std::get_if<Box>(&spec.container))
    return {{box->size.x.value() / 2, box->size.y.value() / 2, box->size.z.value() / 2}, {0, 0, 0}};
  if (const auto* cylinder = std::get_if<Cylinder>(&spec.container)) {
    require(cylinder->length.has_value(), "a cylinder full of spheres needs a length");
    return {{cylinder->radius.value(), cylinder->length->value() / 2, cylinder->radius.value()}, {1, 0, 1}};
  }
  const double radius = std::get<Sphere>(spec.container).radius.value();
  return {{radius, radius, radius}, {1, 1, 1}};
}

}  // namespace

Spheres pack_spheres(const PackingSpec& spec) {
  const Container container = container_of(spec);
  require(spec.smallest_radius.value() > 0 && spec.smallest_radius <= spec.largest_radius,
          "the spheres' radii must be positive, the smaller first");
  if (spec.largest_radius.value() > std::ranges::min(container.half))
    throw InputError("a sphere of ", to_text(spec.largest_radius), " does not fit the container");
  const auto random_for = [&](int sphere, int purpose) {
    return kernels::NoiseKey{spec.seed, 0}.at(kernels::Stream::packing, sphere, purpose);
  };
  const Length spread = spec.largest_radius - spec.smallest_radius;
  std::vector<double> radii(spec.count);
  for (int i = 0; i < spec.count; ++i)
    radii[i] = (spec.smallest_radius + random_for(i, 0).uniform_pair()[0] * spread).value();
  std::ranges::sort(radii, std::greater<>());

  Spheres result;
  Occupancy occupancy(spec.largest_radius.value());
  for (const double radius : radii) {
    kernels::PixelRandom random = random_for(static_cast<int>(result.balls.size()), 1);
    Triple centre{};
    for (int attempt = 0;; ++attempt) {
      require(attempt < 20000, "only ", result.balls.size(), " of the ", spec.count,
              " spheres fit; random packing fills about a third of the container");
      double off_centre = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double u = 2 * random.uniform_pair()[0] - 1;
        centre[axis] = u * (container.half[axis] - radius);
        off_centre += container.roundness[axis] * u * u;
      }
      if (off_centre <= 1 && occupancy.is_free(centre, radius)) break;
    }
    occupancy.add(centre, radius);
    result.balls.push_back(
        {{centre[0] * units::m, centre[1] * units::m, centre[2] * units::m}, radius * units::m});
  }
  return result;
}

}  // namespace phaseline
