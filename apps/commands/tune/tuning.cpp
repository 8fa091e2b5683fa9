#include "apps/commands/tune/tuning.hpp"

#include "physics/tomography/geometry.hpp"

namespace phaseline::app {

void Tuning::set_series(const std::string& key, const std::string& values, double best) {
  Node node = Node::scalar(values, {Origin::Kind::flag, "--series"});
  const Axis axis = read_axis(key, Field(node));
  if (axis.numbers.empty() || !axis.unit.empty() || std::ranges::min(axis.numbers) <= 0 || axis.size() > 200)
    Field(node).fail("must be up to 200 positive numbers, such as 100,200,400 or 100:3000:25:log");
  report.axes = {axis};
  const auto mismatch = [&](double value) { return std::abs(std::log(value / best)); };
  report.best = static_cast<int>(std::ranges::min_element(axis.numbers, {}, mismatch) - axis.numbers.begin());
}

void Tuning::conclude(const std::string& doubt) {
  report.has_best = doubt.empty();
  if (!doubt.empty()) report.verdict["reason"] = doubt;
}

Retrieval without_corrections(const RetrievalData& data) {
  Retrieval retrieval = data.settings.retrieval;
  retrieval.region.reset();
  retrieval.corrections = {};
  retrieval.support = {};
  retrieval.padded_size.reset();
  retrieval.precision = Precision::float32;
  return retrieval;
}

bool can_be_sliced(const RetrievalData& data) {
  // With fewer, the streaks of a slice would hide its fringes.
  constexpr int fewest_directions = 24;
  std::vector<double> angles = data.angles_deg;
  if (std::ssize(angles) < fewest_directions || !definition_of(data.settings.retrieval.method).is_local)
    return false;
  for (double& angle : angles) angle *= units::deg.value();
  const Coverage half_turn(angles, kernels::pi);
  return half_turn.directions >= fewest_directions && half_turn.range > 0.75 * kernels::pi;
}

}  // namespace phaseline::app
