#include "physics/sources/spot.hpp"

#include <Eigen/Eigenvalues>

#include "core/decimation.hpp"

namespace phaseline {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// In FWHM: 4.7 σ, beyond which a Gaussian has 3e-6 of its weight.
constexpr double gaussian_reach_in_fwhm = 2;

/// Cuts each of `values`, which are `pixel` wide and centred on the axis, into points.
SpotProfile profile_of(const Eigen::VectorXd& values, Length pixel, Length step) {
  // With these, the points' variance is within 3e-4 of a uniform spot's.
  constexpr double fewest_points = 64;
  const auto pixels = static_cast<double>(values.size());
  const auto each = static_cast<int>(std::ceil(std::max(in(pixel, step), fewest_points / pixels)));
  SpotProfile profile;
  for (int i = 0; i < values.size() * each; ++i)
    profile.push_back({((i + 0.5) / each - pixels / 2) * pixel, values[i / each]});
  return profile;
}

SpotProfile gaussian_profile(Length fwhm, Length step) {
  if (fwhm.value() == 0) return {{{}, 1}};
  SpotProfile profile = profile_of(Eigen::VectorXd::Ones(1), 2 * gaussian_reach_in_fwhm * fwhm, step);
  for (SpotSample& point : profile) point.weight = std::exp2(-std::pow(2 * in(point.position, fwhm), 2));
  return profile;
}

}  // namespace

std::vector<SpotTerm> spot_terms(const Source& source, Lengths step) {
  if (!source.spot)
    return {{gaussian_profile(source.size.x, step.x), gaussian_profile(source.size.y, step.y)}};
  // The singular value decomposition, without the terms that together hold under this share of the map's
  // norm.
  constexpr double neglected = 1e-3;
  const auto& [brightness, pixel] = *source.spot;
  const Eigen::Map<const RowMajorMatrix> map(brightness.pixels<double>().data(), brightness.height(),
                                             brightness.width());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(map.transpose() * map);
  std::vector<SpotTerm> terms;
  double squares = 0;
  for (int i = 0; i < brightness.width(); ++i) {
    squares += solver.eigenvalues()[i];
    if (squares < neglected * neglected * map.squaredNorm()) continue;
    const Eigen::VectorXd along_x = solver.eigenvectors().col(i);
    terms.push_back({profile_of(along_x, pixel.x, step.x), profile_of(map * along_x, pixel.y, step.y)});
  }
  return terms;
}

Lengths Source::fwhm() const {
  if (!spot) return size;
  const Image& map = spot->brightness;
  const Eigen::Map<const RowMajorMatrix> values(map.pixels<double>().data(), map.height(), map.width());
  const auto along = [](const Eigen::VectorXd& sums, Length pixel) -> Length {
    const double edge = (static_cast<double>(sums.size()) - 1) / 2;
    const Eigen::VectorXd squares = Eigen::VectorXd::LinSpaced(sums.size(), -edge, edge).array().square();
    return fwhm_per_sigma * std::sqrt(sums.dot(squares) / sums.sum() + 1.0 / 12) * pixel;
  };
  return {along(values.colwise().sum().transpose(), spot->pixel_size.x),
          along(values.rowwise().sum(), spot->pixel_size.y)};
}

Lengths spot_reach(const Source& source) {
  if (!source.spot) return {gaussian_reach_in_fwhm * source.size.x, gaussian_reach_in_fwhm * source.size.y};
  const auto& [brightness, pixel] = *source.spot;
  return {brightness.width() / 2.0 * pixel.x, brightness.height() / 2.0 * pixel.y};
}

SpotMap rectangular_spot(Lengths size) { return {from_doubles({1}, {1, 1}, Precision::float64), size}; }

SpotMap elliptical_spot(Lengths size) {
  // So many pixels across, each with the share of its points that is inside, add 0.3% to the variance.
  constexpr int pixels = 32;
  constexpr int points = 16 * pixels;
  std::vector<double> shares(std::size_t{pixels} * pixels);
  for (int y = 0; y < points; ++y) {
    for (int x = 0; x < points; ++x) {
      if (std::hypot(2 * x + 1 - points, 2 * y + 1 - points) < points)
        ++shares[y * pixels / points * pixels + x * pixels / points];
    }
  }
  return {Image::from(shares, {pixels, pixels}), {size.x / double{pixels}, size.y / double{pixels}}};
}

}  // namespace phaseline
