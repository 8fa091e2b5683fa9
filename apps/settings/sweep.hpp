// Which keys of an experiment to vary, and over what.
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
};

/// True for a key that changes what is made of the frames, and not the frames.
inline bool is_processing(const std::string& key) {
  return key.starts_with("retrieval.") || key.starts_with("reconstruction.");
}

/// The values between two ends, of which the first gives the unit.
struct Span {
  std::string key;
  double from;
  double to;
  std::string unit;
  bool logarithmic;
  bool is_whole;
  Origin origin;

  /// That share of the way, with its key.
  [[nodiscard]] Node at(double share, int digits = 6) const;
};

/// Every combination of its axes' values. The points are numbered with the last axis running fastest.
struct Sweep {
  std::vector<Axis> axes;
  /// What a search varies. Its steps so far are then the first axis, whose values hold one for each of these.
  std::vector<Span> searched = {};

  /// Takes a share of the way along each span.
  void add_step(const std::vector<double>& shares);
  [[nodiscard]] std::size_t first_swept_axis() const { return searched.empty() ? 0 : 1; }
  [[nodiscard]] int points_in_a_step() const;

  [[nodiscard]] int points() const;
  [[nodiscard]] std::vector<int> coordinates(int point) const;
  [[nodiscard]] int point_at(const std::vector<int>& coordinates) const;
  /// The first point of the same step that differs from this one only in its processing.
  [[nodiscard]] int first_of_simulation(int point) const;
  /// Each with its dotted key: first the searched ones, and then the swept ones.
  [[nodiscard]] std::vector<Node> values_at(int point) const;
  /// The value of one of the searched keys, in its unit.
  [[nodiscard]] double number_at(int point, std::size_t span) const;
  [[nodiscard]] bool varies(const std::string& key) const;
  /// "detector.distance = 5 cm, retrieval.delta_beta = 300"
  [[nodiscard]] std::string describe(int point) const;
};

/// The values of `validation.sweep` and of `validation.optimize`.
Type<std::vector<Axis>> swept_keys();
Type<std::vector<Span>> searched_keys();

std::string on_one_line(const Node& node);

/// A list, one value, {from, to, steps, spacing}, or the text "a,b,c" or "FROM:TO:STEPS[:log]".
Axis read_axis(const std::string& key, const Field& values);

}  // namespace phaseline::app
