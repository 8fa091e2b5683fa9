#include "core/io/metadata.hpp"

#include <cmath>

#include "core/text.hpp"

namespace phaseline::io {

Parameters to_parameters(const Orientation& orientation) {
  Parameters list;
  if (orientation.flipped_left_right) list.emplace_back("flipped_left_right", "true");
  if (orientation.flipped_up_down) list.emplace_back("flipped_up_down", "true");
  if (orientation.half_acquisition) list.emplace_back("half_acquisition", "true");
  if (orientation.axis_offset_px)
    list.emplace_back("axis_offset_px", format_exact(*orientation.axis_offset_px));
  return list;
}

void take_history(Recording& recording, const std::function<std::string(const std::string& key)>& value_of) {
  const auto names_one = [&](const std::string& key) {
    return !value_of(key).empty() && !value_of(key).starts_with("none");
  };
  recording.history = {.was_retrieved = names_one("method"),
                       .was_cone = names_one("source_distance"),
                       .energy = value_of("energy")};
  if (!names_one("value_range")) return;
  recording.findings.push_back("levels that span the values " + value_of("value_range"));
  const std::vector<std::string> ends = split(value_of("value_range"), ':');
  const auto low = to_number(ends.front());
  const auto high = to_number(ends.back());
  if (low && high) recording.value_range = {*low, *high};
}

Orientation orientation_from(const std::function<std::string(const std::string&)>& value_of) {
  return {value_of("flipped_left_right") == "true", value_of("flipped_up_down") == "true",
          value_of("half_acquisition") == "true", to_number(value_of("axis_offset_px"))};
}

void take_angles(Recording& recording, std::vector<double> angles_deg, const std::string& name) {
  if (const auto unknown =
          std::ranges::count_if(angles_deg, [](double angle) { return !std::isfinite(angle); })) {
    recording.notes.push_back(concat("the angles are not used: ", name, " has ", counted(unknown, "value"),
                                     " that are NaN or infinite; --angles gives others"));
    return;
  }
  if (angles_deg.size() > 2) {
    const auto [low, high] = std::ranges::minmax(angles_deg);
    const double span = high - low;
    const double step = span / static_cast<double>(angles_deg.size() - 1);
    // With or without the last view.
    const auto spans = [&](double turn) {
      return std::min(std::abs(span - turn), std::abs(span + step - turn)) < 0.01 * turn;
    };
    const std::string found = concat(name, " spans only ", format_number(span, 3), " degrees");
    if (spans(std::numbers::pi) || spans(2 * std::numbers::pi)) {
      for (double& angle : angles_deg) angle = in(angle * units::rad, units::deg);
      recording.notes.push_back(
          found + ", a half or a whole turn in radians, and is read as radians; --angles gives others");
    } else if (span > 1 && span < 2 * std::numbers::pi) {
      recording.notes.push_back(found + "; if these are radians, give the angles with --angles");
    }
  }
  recording.acquisition.angles_deg = std::move(angles_deg);
}

std::vector<double> even_angles(double first_deg, double step_deg, int count) {
  std::vector<double> angles(count);
  for (int i = 0; i < count; ++i) angles[i] = first_deg + i * step_deg;
  return angles;
}

}  // namespace phaseline::io
