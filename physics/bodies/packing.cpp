#include <bit>

#include "core/error.hpp"
#include "core/kernels/noise.hpp"
#include "physics/bodies/body.hpp"

namespace phaseline {
namespace {

using Triple = std::array<double, 3>;

/// The spheres placed so far, in cells twice as wide as the largest, so that a sphere can touch those of only
/// eight cells. Cells are hashed, and two that share a list cost only time.
class Occupancy {
 public:
  Occupancy(double largest_radius, int count)
      : cell_(4 * largest_radius), last_in_list_(std::bit_ceil(2U * count + 2), none) {
    placed_.reserve(count);
  }

  void add(const Triple& centre, double radius) {
    const auto index = static_cast<int>(placed_.size());
    placed_.push_back({centre, radius, std::exchange(last_in_list_[list_at(centre, {})], index)});
  }

  [[nodiscard]] bool is_free(const Triple& centre, double radius) const {
    for (int corner = 0; corner < 8; ++corner) {
      const Triple shift{corner % 2 - 0.5, corner / 2 % 2 - 0.5, corner < 4 ? -0.5 : 0.5};
      for (int i = last_in_list_[list_at(centre, shift)]; i != none; i = placed_[i].previous) {
        const Triple& other = placed_[i].centre;
        if (std::hypot(centre[0] - other[0], centre[1] - other[1], centre[2] - other[2]) <
            radius + placed_[i].radius)
          return false;
      }
    }
    return true;
  }

 private:
  static constexpr int none = -1;

  struct Placed {
    Triple centre;
    double radius;
    int previous;
  };

  /// `shift` is in cells.
  [[nodiscard]] std::size_t list_at(const Triple& point, const Triple& shift) const {
    std::uint64_t hash = 0;
    for (int axis = 0; axis < 3; ++axis)
      hash = hash * 0x9e3779b1 + static_cast<std::uint64_t>(std::llrint(point[axis] / cell_ + shift[axis]));
    return hash % last_in_list_.size();
  }

  double cell_;
  std::vector<int> last_in_list_;
  std::vector<Placed> placed_;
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
  Occupancy occupancy(spec.largest_radius.value(), spec.count);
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
