// How a shape or a method names its parameters. The option tables make keys, flags and keywords of them.
#pragma once

#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "core/units.hpp"

namespace phaseline {

/// The values that a number may take; for a quantity, in SI units.
struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
};

inline constexpr Bounds any_value{};
inline constexpr Bounds not_negative{.low = 0};
inline constexpr Bounds positive{.low = 0, .excludes_low = true};

/// What happens if the user gives no value.
enum class Presence {
  optional,  ///< the member keeps its default
  stated,    ///< likewise, and the written experiment states that default
  required,  ///< it is an error
};

struct Parameter {
  std::string key;
  /// In the object that was asked for its parameters.
  std::variant<bool*, int*, double*, std::optional<double>*, Length*, std::optional<Length>*, Lengths*,
               std::optional<Lengths>*, Point*>
      member;
  Bounds bounds;
  std::string help;
  Presence presence = Presence::optional;
};

}  // namespace phaseline
