// A solid in the beam.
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

/// How far the parameter of a ray, in the solid's own coordinates, advances inside it within `slab`.
template <class Form>
PHASELINE_HD double chord_of(const Form& form, const Ray& ray, Span slab) {
  if constexpr (Convex<Form>) {
    return form.span(ray).within(slab).length();
  } else if constexpr (Sheet<Form>) {
    const double obliquity = 1 / ray.direction.z;
    const double crossing = -ray.origin.z * obliquity;
    const Vector hit = ray.at(crossing);
    const double length = form.thickness_at(hit.x, hit.y) * std::abs(obliquity);
    return ray.direction.z == 0 || crossing < slab.enter || crossing >= slab.leave ? 0 : length;
  } else {
    return form.chord(ray, slab);
  }
}

struct PlacedSolid {
  Vector position;
  solids::Form form;
  std::array<Vector, 3>
      rows;  ///< own coordinates = rows · (point - position); a sphere or a metaball needs none

  template <class Form>
  [[nodiscard]] PHASELINE_HD const Form* as() const {
    return std::get_if<Form>(&form);
  }

  /// `Form` is the one that it has.
  template <class Form>
  [[nodiscard]] PHASELINE_HD Ray own_ray(const Ray& world) const {
    const Ray moved{world.origin - position, world.direction};
    if constexpr (std::is_same_v<Form, solids::Sphere>) {
      return moved;
    } else if constexpr (std::is_same_v<Form, solids::Metaball>) {
      const double scale = as<Form>()->inverse_reach;
      return {scale * moved.origin, scale * moved.direction};
    } else {
      return {rows * moved.origin, rows * moved.direction};
    }
  }

  /// Where a ray is inside it, if it is convex.
  [[nodiscard]] PHASELINE_HD Span span(const Ray& world) const {
    Span inside;
    visit([&]<class Form>(const Form& own) {
      if constexpr (Convex<Form>) inside = own.span(own_ray<Form>(world));
    });
    return inside;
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
