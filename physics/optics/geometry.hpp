#pragma once

#include <optional>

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

}  // namespace phaseline
