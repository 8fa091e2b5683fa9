#include "physics/analysis/beam_level.hpp"

#include <Eigen/Cholesky>

#include "core/statistics.hpp"

namespace phaseline {
namespace {

/// The brightest value that many pixels share. A thick object's middle is level too, but darker.
double brightest_plateau(const PixelMap& map) {
  std::vector<double> values(map.data(), map.data() + map.size());
  std::ranges::sort(values, std::greater<>());
  // Overlapping ranges that each hold a sixteenth of the values, and so are narrow on a plateau.
  const std::size_t half = std::max<std::size_t>(values.size() / 32, 1);
  std::vector<double> widths;
  for (std::size_t first = 0; first + 2 * half < values.size(); first += half)
    widths.push_back(values[first] - values[first + 2 * half]);
  const double widest_plateau = 4 * std::ranges::min(widths) + 1e-4;
  std::size_t best = 0;
  while (widths[best] > widest_plateau || (best + 1 < widths.size() && widths[best + 1] < widths[best]))
    ++best;
  return values[(best + 1) * half];
}

/// True if the left and the right quarter bend up and down together over that many rows, all the way down. A
/// body makes them do so in few rows, or in one direction.
bool sides_bend_together(const PixelMap& map, int lag) {
  constexpr double least_bend = 1e-4;
  const auto [width, height] = extent_of(map);
  const int rows = height - 2 * lag;
  if (rows < 4 * lag) return false;
  const PixelMap bends =
      (map.leftCols(rows) + map.rightCols(rows) - 2 * map.middleCols(lag, rows)) / map.mean();
  int up = 0;
  int down = 0;
  for (int y = 0; y < rows; ++y) {
    const double left = quantile_of(bends.col(y).head(width / 4), 0.5);
    const double right = quantile_of(bends.col(y).tail(width / 4), 0.5);
    up += std::min(left, right) > least_bend ? 1 : 0;
    down += std::max(left, right) < -least_bend ? 1 : 0;
  }
  // By chance half of the rows agree, give or take the root of their number over 2.
  return up + down > rows / 2.0 + 2 * std::sqrt(rows) && std::min(up, down) > rows / 5;
}

}  // namespace

PixelMap quadratic_through(const PixelMap& map, const PixelMask& mask) {
  using Terms = Eigen::Vector<double, 6>;
  const Extent extent = extent_of(map);
  const auto terms_at = [&](int column, int row) {
    const double x = (2 * column + 1.0) / extent.width - 1;
    const double y = (2 * row + 1.0) / extent.height - 1;
    return Terms(1, x, y, x * x, x * y, y * y);
  };
  // A little ridge keeps it flat where the mask does not reach.
  constexpr double ridge = 1e-4;
  Eigen::Matrix<double, 6, 6> normal =
      (ridge * static_cast<double>(mask.count()) * Terms(0, 1, 1, 1, 1, 1)).asDiagonal();
  Terms moments = Terms::Zero();
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) {
      if (!mask(x, y)) continue;
      const Terms terms = terms_at(x, y);
      normal += terms * terms.transpose();
      moments += map(x, y) * terms;
    }
  }
  const Terms factors = normal.ldlt().solve(moments);
  PixelMap fitted(extent.width, extent.height);
  for (int y = 0; y < extent.height; ++y) {
    for (int x = 0; x < extent.width; ++x) fitted(x, y) = factors.dot(terms_at(x, y));
  }
  return fitted;
}

PixelMap first_level(const PixelMap& smooth, double noise) {
  PixelMap fitted = quadratic_through(smooth, smooth.isFinite());
  for (int round = 0; round < 5; ++round) {
    const PixelMap distance = (smooth - fitted).abs();
    fitted = quadratic_through(smooth, distance <= quantile_of(distance, 0.6));
  }
  const PixelMap plateau = PixelMap::Constant(smooth.rows(), smooth.cols(), brightest_plateau(smooth));
  const auto pixels_on = [&](const PixelMap& level) { return ((smooth - level).abs() < 2 * noise).count(); };
  return pixels_on(fitted) > std::max(smooth.size() * 2 / 3, pixels_on(plateau) * 3 / 2) ? fitted : plateau;
}

bool has_stripes(const PixelMap& map) { return sides_bend_together(map, 4) || sides_bend_together(map, 10); }

double level_rows(PixelMap& map) {
  constexpr double outlying_sigmas = 3.4;
  Eigen::ArrayXd levels(map.cols());
  for (int y = 0; y < map.cols(); ++y) levels(y) = brightest_plateau(blurred(map.col(y), 3));
  levels /= quantile_of(levels, 0.5);
  const Eigen::ArrayXd excess = (levels - 1).abs();
  const double deviation = quantile_of(excess, 0.5) / median_over_sigma;
  levels = (excess > outlying_sigmas * deviation).select(1, levels);
  map.rowwise() /= levels.transpose();
  return deviation;
}

}  // namespace phaseline
