#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/units.hpp"

namespace phaseline {

/// Where the source and the detector are, seen from the sample.
struct Geometry {
  Length distance;
  /// Absent for a plane wave.
  std::optional<Length> source_distance = {};

  [[nodiscard]] double magnification() const {
    return source_distance ? 1 + distance.value() / source_distance->value() : 1;
  }
  /// The distance at which a plane wave gives the same image, by Fresnel's scaling theorem.
  [[nodiscard]] Length effective_distance() const { return distance / magnification(); }
};

/// The index of the geometry to which the others are rescaled.
inline int most_magnified(const std::vector<Geometry>& geometries) {
  return static_cast<int>(std::ranges::max_element(geometries, {}, &Geometry::magnification) -
                          geometries.begin());
}

}  // namespace phaseline
