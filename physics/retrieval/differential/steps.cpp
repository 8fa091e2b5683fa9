#include "physics/retrieval/differential/steps.hpp"

#include <Eigen/Dense>

namespace phaseline {
namespace {

/// The design, and then the cosine and sine of each wave that is to be passed over. Those have a variance of
/// 1, in units of the noise.
Eigen::MatrixXd widened_design(const Steps& steps) {
  // Chosen: an overtone below this share leaks less than leaving it free would add in noise.
  constexpr double slight_overtone = 0.02;
  constexpr double unbounded = 1e4;
  const auto count = static_cast<double>(steps.phases.size());
  const auto wave = [&](const Eigen::ArrayXd& phases, double size) {
    Eigen::MatrixX2d columns(phases.size(), 2);
    columns << size * steps.flux * phases.cos(), size * steps.flux * phases.sin();
    return columns;
  };
  const double scale = std::sqrt(2 / count) / slight_overtone;
  Eigen::MatrixXd design(steps.phases.size(), 9);
  design << steps.design(), wave(2 * steps.phases, scale * steps.overtones[0]),
      wave(3 * steps.phases, scale * steps.overtones[1]),
      steps.cross.size() > 0 ? wave(steps.cross, unbounded) : wave(steps.phases, 0);
  return design;
}

}  // namespace

Eigen::MatrixX3d Steps::design() const {
  Eigen::MatrixX3d matrix(phases.size(), 3);
  matrix << flux, flux * phases.cos(), flux * phases.sin();
  return matrix;
}

Eigen::Matrix3Xd Steps::inverse() const {
  const Eigen::MatrixXd matrix = widened_design(*this);
  Eigen::MatrixXd normal = matrix.transpose() * matrix;
  normal.diagonal().tail(normal.rows() - 3).array() += 1;
  return normal.ldlt().solve(matrix.transpose()).topRows<3>();
}

bool Steps::fix_curve() const {
  const Eigen::MatrixXd matrix = widened_design(*this);
  const Eigen::MatrixX3d own = matrix.leftCols<3>();
  const Eigen::MatrixX2d other = matrix.rightCols<2>();
  const Eigen::MatrixX3d apart = own - other * other.completeOrthogonalDecomposition().solve(own);
  return (apart.transpose() * apart).determinant() > 1e-6 * std::pow(phases.size(), 3);
}

StepErrors Steps::errors_against(const Steps& nominal) const {
  const Eigen::ArrayXd errors = phases - nominal.phases;
  return {{errors.begin(), errors.end()}, {flux.begin(), flux.end()}};
}

Sinusoids::Sinusoids(const Eigen::MatrixXd& values, const Steps& steps) {
  const Eigen::MatrixX3d fitted = values * steps.inverse().transpose();
  mean = fitted.col(0).array().max(1e-9);
  amplitude = fitted.col(1).array() - std::complex<double>(0, 1) * fitted.col(2).array();
  size = amplitude.abs2().sqrt().max(1e-12);
  visibility = (size / mean).max(faintest);
}

double Curves::misfit(const Steps& steps) const {
  const Eigen::MatrixXd design = widened_design(steps);
  const auto solver = design.completeOrthogonalDecomposition();
  if (values.cols() <= solver.rank()) return 0;
  const Eigen::MatrixXd fitted = values * (design * solver.pseudoInverse()).transpose();
  const Eigen::VectorXd flux = steps.flux.matrix().normalized();
  const double explained = (fitted - fitted * flux * flux.transpose()).squaredNorm();
  return (values - fitted).squaredNorm() / static_cast<double>(values.cols() - solver.rank()) /
         (explained / static_cast<double>(solver.rank() - 1));
}

bool Curves::has_fringes(const Steps& steps) const {
  const Sinusoids cells(values, steps);
  return std::abs(cells.amplitude.sum()) < 0.75 * cells.size.sum();
}

}  // namespace phaseline
