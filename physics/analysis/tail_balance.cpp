#include "physics/analysis/tail_balance.hpp"

#include <Eigen/SparseCholesky>
#include <map>

#include "physics/analysis/beam_level.hpp"

namespace phaseline {
namespace {

/// Solves (1/ℓ² - ∇²) v = source within a mask. v is zero outside it, and mirrored at the frame's border.
class ScreenedPoisson {
 public:
  ScreenedPoisson(const PixelMask& mask, double decay_px, double aspect) : numbers_(mask.size(), -1) {
    for (Eigen::Index pixel = 0; pixel < mask.size(); ++pixel) {
      if (!mask(pixel)) continue;
      numbers_[pixel] = static_cast<int>(pixels_.size());
      pixels_.push_back(pixel);
    }
    // Differences overstate the curvature of exp(x/ℓ): by 1/12ℓ² along an axis, and half that along a
    // diagonal.
    const double squared = decay_px * decay_px;
    const double screening = (1 + 1 / (16 * squared)) / squared;
    std::vector<Eigen::Triplet<double>> entries;
    for (const Eigen::Index pixel : pixels_) {
      double diagonal = screening;
      for_each_neighbour(extent_of(mask), pixel, [&](Eigen::Index neighbour, bool is_vertical) {
        diagonal += coupling(is_vertical, aspect);
        if (mask(neighbour) && neighbour < pixel)
          entries.emplace_back(numbers_[pixel], numbers_[neighbour], -coupling(is_vertical, aspect));
      });
      entries.emplace_back(numbers_[pixel], numbers_[pixel], diagonal);
    }
    Eigen::SparseMatrix<double> matrix(std::ssize(pixels_), std::ssize(pixels_));
    matrix.setFromTriplets(entries.begin(), entries.end());
    factors_.compute(matrix);
  }

  static double coupling(bool is_vertical, double aspect) { return is_vertical ? 1 / (aspect * aspect) : 1; }

  [[nodiscard]] PixelMap solve(const PixelMap& source) const {
    const Eigen::VectorXd known = source.reshaped()(pixels_);
    const Eigen::VectorXd found = factors_.solve(known);
    PixelMap result = PixelMap::Zero(source.rows(), source.cols());
    result.reshaped()(pixels_) = found;
    return result;
  }

 private:
  std::vector<int> numbers_;
  std::vector<Eigen::Index> pixels_;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factors_;
};

/// For each pixel of the mask, how strongly it is coupled to those outside.
PixelMap outline_of(const PixelMask& mask, double aspect) {
  PixelMap outline = PixelMap::Zero(mask.rows(), mask.cols());
  for (Eigen::Index pixel = 0; pixel < mask.size(); ++pixel) {
    if (!mask(pixel)) continue;
    for_each_neighbour(extent_of(mask), pixel, [&](Eigen::Index neighbour, bool is_vertical) {
      if (!mask(neighbour)) outline(pixel) += ScreenedPoisson::coupling(is_vertical, aspect);
    });
  }
  return outline;
}

/// The connected parts of the mask, with the large ones cut into tiles of about that side.
std::vector<std::vector<Eigen::Index>> stretches_of(const PixelMask& mask, double side) {
  const Eigen::Index width = mask.rows();
  std::vector<std::vector<Eigen::Index>> stretches;
  for (const auto& part : connected_parts(mask)) {
    const auto tiling = [&](const auto& coordinate) {
      const auto [low, high] = std::ranges::minmax(part, {}, coordinate);
      const Eigen::Index first = coordinate(low);
      const Eigen::Index size = coordinate(high) - first + 1;
      const Eigen::Index tiles = std::max(std::lround(static_cast<double>(size) / side), 1L);
      return [=](Eigen::Index pixel) { return (coordinate(pixel) - first) * tiles / size; };
    };
    const auto across = tiling([width](Eigen::Index pixel) { return pixel % width; });
    const auto down = tiling([width](Eigen::Index pixel) { return pixel / width; });
    std::map<std::pair<Eigen::Index, Eigen::Index>, std::vector<Eigen::Index>> tiles;
    for (const Eigen::Index pixel : part) tiles[{across(pixel), down(pixel)}].push_back(pixel);
    for (auto& [place, pixels] : tiles) stretches.push_back(std::move(pixels));
  }
  return stretches;
}

/// The level of the empty beam: a polynomial, and the local mean of what that leaves.
class LocalLevel {
 public:
  LocalLevel(PixelMask empty, double decay_px)
      : empty_(std::move(empty)), sigma_(std::max(2 * decay_px, 16.0)) {
    constexpr double least_cover = 0.02;  // Far from any empty beam, the polynomial holds.
    cover_ = blurred(empty_.cast<double>(), sigma_) + least_cover;
  }

  [[nodiscard]] PixelMap of(const PixelMap& transmission) const {
    const PixelMap smooth = quadratic_through(transmission, empty_);
    return smooth + blurred(empty_.select(transmission - smooth, 0), sigma_) / cover_;
  }

  /// The variance that the level's noise adds to a sum with these weights, for noise of variance 1.
  [[nodiscard]] double variance_in(const PixelMap& weights) const {
    const PixelMap local = empty_.select(blurred(weights / cover_, sigma_), 0);
    const double rest = (weights.sum() - local.sum()) / static_cast<double>(empty_.count());
    return empty_.select(local + rest, 0).square().sum();
  }

 private:
  PixelMask empty_;
  double sigma_;
  PixelMap cover_;
};

/// The border hides a source of ℓ² times the slope across it. Mirroring levels that slope, so the steepest
/// nearby stands in for it.
PixelMap hidden_by_border(const PixelMap& contact, double decay_px) {
  constexpr int reach = 3;
  const auto [width, height] = extent_of(contact);
  const PixelMap slope = (slope_along_x(contact).square() + slope_along_y(contact).square()).sqrt();
  PixelMap source = PixelMap::Zero(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; x += y == 0 || y == height - 1 ? 1 : width - 1) {
      const int left = std::clamp(x - reach, 0, width - 2 * reach - 1);
      const int top = std::clamp(y - reach, 0, height - 2 * reach - 1);
      source(x, y) = decay_px * decay_px * slope.block<2 * reach + 1, 2 * reach + 1>(left, top).maxCoeff();
    }
  }
  return source;
}

/// Rays that bend by ℓ²∇t/T add ½ ℓ⁴ ∂ᵢt ∂ⱼt ∂ᵢ∂ⱼφ / T to a sum with the weights φ. This is the source that
/// has the same effect.
PixelMap source_of_bending(const PixelMap& contact, const PixelMap& weights, double decay_px) {
  const PixelMap x = slope_along_x(contact);
  const PixelMap y = slope_along_y(contact);
  const PixelMap rise_x = slope_along_x(weights);
  const PixelMap rise_y = slope_along_y(weights);
  return std::pow(decay_px, 4) / 2 *
         (x * x * slope_along_x(rise_x) + 2 * x * y * slope_along_y(rise_x) + y * y * slope_along_y(rise_y)) /
         (1 - contact).max(0.05) / weights.max(1e-3);
}

}  // namespace

std::vector<OutlineVerdict> balance_tails(const Segmentation& frame, double decay_px, double margin_px,
                                          double aspect) {
  // Chosen. An object's own blur ends about this far beyond its mask, and the outline feels nothing of what
  // lies this many decay lengths inside it.
  constexpr double flank_px = 2.5;
  constexpr double deepest = 7;
  constexpr double tolerated_cut = 0.1;
  const PixelMask within = frame.distance() <= margin_px;
  if ((!within).count() < fewest_level_pixels) return {};
  const PixelMap depth = distance_to(!within);
  const double deepest_px = margin_px + deepest * decay_px;
  const PixelMask solved = within && depth <= deepest_px && !frame.aside();
  if (!solved.any()) return {};
  const ScreenedPoisson poisson(solved, decay_px, aspect);
  const LocalLevel level(!within, decay_px);

  const PixelMap measured = poisson.solve(1 - frame.transmission() / level.of(frame.transmission()));
  const PixelMap contact = measured / (decay_px * decay_px);
  const PixelMap expected = frame.sign() * poisson.solve((frame.distance() <= flank_px).select(contact, 0));
  const PixelMap cut = poisson.solve(hidden_by_border(contact, decay_px));
  const PixelMap outline = outline_of(within, aspect);
  const PixelMap trust = outline / (1 + (cut / (tolerated_cut * expected.max(1e-30))).square());

  // The equation is symmetric, so these are the weights with which the pixels count in the sum over the
  // outline.
  const PixelMap weights = poisson.solve(trust);
  const PixelMap variance = std::pow(frame.noise(), 2) *
                            (1 + level.variance_in(weights) / weights.square().sum()) *
                            poisson.solve(weights);
  const PixelMask is_smooth = frame.distance() <= margin_px - 2 && depth <= deepest_px - 2 * decay_px;
  const PixelMap bending = poisson.solve(
      is_smooth.select(source_of_bending(contact, within.select(poisson.solve(outline), 1), decay_px), 0));

  std::vector<OutlineVerdict> verdicts;
  for (auto& pixels : stretches_of(within, std::max(48.0, 6 * decay_px))) {
    const auto total = [&](const PixelMap& map) {
      return (trust.reshaped()(pixels) * map.reshaped()(pixels)).sum();
    };
    const double scale = total(expected);
    if (!(scale > 0 && total(variance) > 0)) continue;
    const auto place = static_cast<int>(
        std::ranges::max(pixels, {}, [&](Eigen::Index at) { return trust(at) * expected(at); }));
    const int width = extent_of(within).width;
    verdicts.push_back({.ratio = 1 - frame.sign() * total(measured) / scale,
                        .noise = std::sqrt(total(variance)) / scale,
                        .bending = frame.sign() * total(bending) / scale,
                        .cut = total(cut) / scale,
                        .blotch = frame.blotches() * weights.reshaped()(pixels).sum() / scale,
                        .place = {place % width, place / width}});
    verdicts.back().pixels = std::move(pixels);
  }
  return verdicts;
}

}  // namespace phaseline
