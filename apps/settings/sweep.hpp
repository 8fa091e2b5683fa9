// The section `validation`: which keys to vary, and over what.
#pragma once

#include "apps/settings/options.hpp"

namespace phaseline::app {

struct Axis {
  /// "detector.distance"
  std::string key;
  std::vector<Node> values;
  /// Each value on one line.
  Words labels;
  /// The values as numbers of `unit`; empty unless they all are numbers or quantities of one kind.
  std::vector<double> numbers;
  std::string unit;
  bool logarithmic = false;

  [[nodiscard]] int size() const { return static_cast<int>(values.size()); }
  [[nodiscard]] bool is_retrieval() const { return key.starts_with("retrieval."); }
};

/// Every combination of its axes' values. The points are numbered with the last axis running fastest.
struct Sweep {
  std::vector<Axis> axes;

  [[nodiscard]] int points() const;
  [[nodiscard]] std::vector<int> coordinates(int point) const;
  [[nodiscard]] int point_at(const std::vector<int>& coordinates) const;
  /// The first point that differs from this one only in its retrieval.
  [[nodiscard]] int first_of_simulation(int point) const;
  /// "detector.distance = 5 cm, retrieval.delta_beta = 300"
  [[nodiscard]] std::string describe(int point) const;
};

struct Validation {
  Sweep sweep;
  /// Empty for the retrieval's material.
  Words truth;
  /// By default three with noise, and one without.
  std::optional<int> seeds;
};

Type<Validation> validation_section();
Option seeds_option(std::optional<int>& seeds);

/// A list, one value, {from, to, steps, spacing}, or the text "a,b,c" or "FROM:TO:STEPS[:log]".
Axis read_axis(const std::string& key, const Field& values);

}  // namespace phaseline::app
