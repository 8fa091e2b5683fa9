#include "physics/correction/shift.hpp"

#include <cmath>

#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// The value at `centre` of the line through its neighbours, with tricube weights times their `trust`.
double local_line(const std::vector<double>& values, const std::vector<double>& trust, int centre,
                  int window) {
  const int size = static_cast<int>(values.size());
  const int first = std::clamp(centre - window / 2, 0, size - window);
  const double reach = std::max(centre - first, first + window - 1 - centre) + 1;
  double weights = 0;
  double offsets = 0;
  double squares = 0;
  double sum = 0;
  double moment = 0;
  for (int i = first; i < first + window; ++i) {
    const double offset = i - centre;
    const double weight = trust[i] * std::pow(1 - std::pow(std::abs(offset) / reach, 3), 3);
    weights += weight;
    offsets += weight * offset;
    squares += weight * offset * offset;
    sum += weight * values[i];
    moment += weight * offset * values[i];
  }
  const double determinant = weights * squares - offsets * offsets;
  return determinant > 0 ? (squares * sum - offsets * moment) / determinant : values[centre];
}

/// Cleveland's robust locally weighted regression, J. Am. Stat. Assoc. 74, 829 (1979), with Cauchy's weights.
std::vector<double> lowess(const std::vector<double>& values, int window) {
  std::vector<double> trust(values.size(), 1);
  std::vector<double> smooth(values.size());
  std::vector<double> misses(values.size());
  for (int round = 0; round < 6; ++round) {
    for (int i = 0; i < std::ssize(values); ++i) {
      smooth[i] = local_line(values, trust, i, window);
      misses[i] = std::abs(values[i] - smooth[i]);
    }
    const double scale = 4 * median(misses) + 1e-3;
    for (std::size_t i = 0; i < values.size(); ++i)
      trust[i] = 1 / (1 + std::pow((values[i] - smooth[i]) / scale, 2));
  }
  return smooth;
}

}  // namespace

ShiftTable smooth_shifts(const ShiftTable& measured, int window) {
  ShiftTable result = measured;
  for (std::size_t input = 0; input < measured.front().size(); ++input) {
    for (const auto axis : {&Shift::x, &Shift::y}) {
      std::vector<double> values(measured.size());
      for (std::size_t frame = 0; frame < values.size(); ++frame)
        values[frame] = measured[frame][input].*axis;
      values = lowess(values, std::min(window, static_cast<int>(values.size())));
      for (std::size_t frame = 0; frame < values.size(); ++frame) result[frame][input].*axis = values[frame];
    }
  }
  return result;
}

}  // namespace phaseline
