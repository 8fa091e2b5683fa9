#pragma once

#include "physics/bodies/solids.hpp"

namespace phaseline::kernels {

template <class Form>
concept Convex = requires(const Form form, Ray ray) {
  form.span(ray);
};
template <class Form>
concept Sheet = requires(const Form form) {
  form.thickness_at(0.0, 0.0);
};

/// A solid in the beam.
struct PlacedSolid {
  Vector position;
  solids::Form form;
  std::array<Vector, 3> rows;  ///< own coordinates = rows · (point - position); a sphere needs none

  template <class Form>
  [[nodiscard]] PHASELINE_HD const Form* as() const {
    return std::get_if<Form>(&form);
  }

  [[nodiscard]] PHASELINE_HD Ray own_ray(const Ray& world) const {
    const Ray moved{world.origin - position, world.direction};
    return as<solids::Sphere>() != nullptr ? moved : Ray{rows * moved.origin, rows * moved.direction};
  }

  /// Where a ray is inside it, if it is convex.
  [[nodiscard]] PHASELINE_HD Span span(const Ray& world) const {
    const Ray ray = own_ray(world);
    Span inside;
    visit([&]<class Form>(const Form& own) {
      if constexpr (Convex<Form>) inside = own.span(ray);
    });
    return inside;
  }

  /// How far the ray's parameter advances inside it, within `slab`.
  [[nodiscard]] PHASELINE_HD double chord(const Ray& world, Span slab) const {
    const Ray ray = own_ray(world);
    double length = 0;
    visit([&]<class Form>(const Form& own) {
      if constexpr (Convex<Form>) {
        length = own.span(ray).within(slab).length();
      } else if constexpr (Sheet<Form>) {
        const double crossing = -ray.origin.z / ray.direction.z;
        if (ray.direction.z == 0 || crossing < slab.enter || crossing >= slab.leave) return;
        const Vector hit = ray.at(crossing);
        length = own.thickness_at(hit.x, hit.y) / std::abs(ray.direction.z);
      } else {
        length = own.chord(ray, slab);
      }
    });
    return length;
  }

  /// In place of std::visit, which a GPU cannot run.
  template <class Body>
  PHASELINE_HD void visit(const Body& body) const {
    const auto held = static_cast<int>(form.index());
    unrolled<std::variant_size_v<solids::Form>>([&](auto index) {
      if (held == index) body(*std::get_if<index>(&form));
    });
  }
};

}  // namespace phaseline::kernels
