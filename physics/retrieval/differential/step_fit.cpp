#include "physics/retrieval/differential/step_fit.hpp"

#include <Eigen/Dense>

#include "core/error.hpp"
#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// What is believed beforehand, as standard deviations. It only matters where the frames say little.
constexpr double usual_phase_error = 0.3;
constexpr double usual_flux_error = 0.1;
constexpr double usual_overtone = 0.3;
/// Flaws of the model do not average out as noise does, so the cells count as at most so many.
constexpr double independent_cells = 100;

/// a, and b - ic: the curve is a + Re(amplitude · exp(i phase)).
struct Sinusoids {
  Sinusoids(const Eigen::MatrixXd& values, const Steps& steps) {
    const Eigen::MatrixX3d fitted = values * steps.inverse().transpose();
    mean = fitted.col(0).array().max(1e-9);
    amplitude = fitted.col(1).array() - std::complex<double>(0, 1) * fitted.col(2).array();
    size = amplitude.abs2().sqrt().max(1e-12);
  }

  Eigen::ArrayXd mean;
  Eigen::ArrayXcd amplitude;
  Eigen::ArrayXd size;
};

/// Gauss and Newton's method by variable projection (Golub and Pereyra, 1973). The curves share a second and
/// a third harmonic, which would otherwise pass for errors of the steps.
class StepFitter {
 public:
  StepFitter(const Eigen::MatrixXd& values, const Steps& nominal)
      : values_(&values),
        nominal_(&nominal),
        steps_(nominal),
        overtones_(Eigen::MatrixXd::Zero(values.rows(), values.cols())) {}

  Steps run() && {
    for (int round = 0; round < 12; ++round) {
      if (improve() < 1e-5) break;
    }
    return steps_;
  }

 private:
  static constexpr int shape_terms = 4;

  /// Returns the size of its step.
  double improve() {
    const Eigen::Index count = steps_.phases.size();
    const Sinusoids cells(*values_ - overtones_, steps_);
    const Eigen::ArrayXd weights = cells.mean.rsqrt();  // For the photons' noise.
    const Eigen::ArrayXXcd wave = (cells.amplitude / cells.size).matrix() *
                                  (std::complex<double>(0, 1) * steps_.phases).exp().matrix().transpose();
    const Eigen::ArrayXXd scale = cells.size.matrix() * steps_.flux.matrix().transpose();
    const Eigen::ArrayXXcd second = wave * wave;
    const Eigen::ArrayXXcd third = second * wave;
    const std::array<Eigen::ArrayXXd, shape_terms> shapes{scale * second.real(), scale * second.imag(),
                                                          scale * third.real(), scale * third.imag()};
    overtones_.setZero();
    for (int j = 0; j < shape_terms; ++j) overtones_ += shape_[j] * shapes[j].matrix();
    const Eigen::MatrixXd projector =
        Eigen::MatrixXd::Identity(count, count) - steps_.design() * steps_.inverse();
    const Eigen::MatrixXd residual = weights.matrix().asDiagonal() * (*values_ - overtones_) * projector;

    // A step's phase and its flux bear on its own frame alone.
    Eigen::MatrixXd slopes(values_->rows(), 2 * count);
    slopes << -scale * wave.imag() + 2 * (shape_[1] * shapes[0] - shape_[0] * shapes[1]) +
                  3 * (shape_[3] * shapes[2] - shape_[2] * shapes[3]),
        (cells.mean.matrix() * steps_.flux.matrix().transpose() + overtones_).array() + scale * wave.real();
    slopes = weights.matrix().asDiagonal() * slopes;
    const auto along_slopes = [&](const Eigen::MatrixXd& frames) -> Eigen::VectorXd {
      return slopes.cwiseProduct(frames.replicate(1, 2)).colwise().sum();
    };
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(2 * count + shape_terms, 2 * count + shape_terms);
    Eigen::VectorXd gradient(normal.rows());
    normal.topLeftCorner(2 * count, 2 * count) =
        (slopes.transpose() * slopes).cwiseProduct(projector.replicate(2, 2));
    gradient.head(2 * count) = along_slopes(residual);
    for (int j = 0; j < shape_terms; ++j) {
      const Eigen::MatrixXd projected = weights.matrix().asDiagonal() * shapes[j].matrix() * projector;
      normal.row(2 * count + j).head(2 * count) = along_slopes(projected);
      for (int i = 0; i <= j; ++i)
        normal(2 * count + j, 2 * count + i) = (projected.array() * (shapes[i].colwise() * weights)).sum();
      gradient[2 * count + j] = projected.cwiseProduct(residual).sum();
    }

    Eigen::ArrayXd belief(normal.rows());
    Eigen::ArrayXd so_far(normal.rows());
    belief << Eigen::ArrayXd::Constant(count, usual_phase_error),
        Eigen::ArrayXd::Constant(count, usual_flux_error), Eigen::Array4d::Constant(usual_overtone);
    so_far << steps_.phases - nominal_->phases, steps_.flux.log(), shape_;
    const double noise =
        residual.squaredNorm() / static_cast<double>(count - 3) + 1e-8 * slopes.squaredNorm();
    const Eigen::ArrayXd stiffness = noise / independent_cells / belief.square();
    normal.diagonal() += stiffness.matrix();
    const Eigen::VectorXd solved =
        normal.selfadjointView<Eigen::Lower>().ldlt().solve(gradient - (stiffness * so_far).matrix());
    const Eigen::ArrayXd change = solved.array();
    steps_.phases += change.head(count);
    steps_.flux *= change.segment(count, count).exp();
    shape_ += change.tail<shape_terms>();
    return change.abs().maxCoeff();
  }

  const Eigen::MatrixXd* values_;
  const Steps* nominal_;
  Steps steps_;
  Eigen::Array4d shape_ = Eigen::Array4d::Zero();
  Eigen::MatrixXd overtones_;
};

/// A Lorentz boost of every pixel's (a, b, c) is made up for by other steps and flux, so the misfit cannot
/// tell it. But it lays the fringes over the visibility. This finds the boost that leaves that smoothest.
void undo_boost(const Curves& curves, const Eigen::ArrayXd& baseline, Steps& steps) {
  std::vector<Eigen::Index> here;
  std::vector<Eigen::Index> there;
  for (int y = 0; y < curves.grid.height; ++y) {
    for (int x = 0; x < curves.grid.width; ++x) {
      for (const Offset next : {Offset{x + 1, y}, Offset{x, y + 1}}) {
        if (!curves.grid.contains(next.x, next.y)) continue;
        here.push_back(curves.grid.index(x, y));
        there.push_back(curves.grid.index(next.x, next.y));
      }
    }
  }
  Eigen::Vector2d so_far = Eigen::Vector2d::Zero();
  for (int round = 0; round < 15 && !here.empty(); ++round) {
    const Sinusoids cells(curves.values, steps);
    const Eigen::ArrayXd visibility = (cells.size / cells.mean).max(0.01);
    const Eigen::ArrayXd logarithm = visibility.log() - baseline;
    const Eigen::ArrayXcd change = cells.amplitude / cells.size * (1 / visibility - visibility);
    const Eigen::ArrayXd roughness = logarithm(here) - logarithm(there);
    Eigen::MatrixX2d slopes(roughness.size(), 2);
    slopes << (change(here) - change(there)).real(), (change(there) - change(here)).imag();
    std::vector<double> sizes(roughness.size());
    Eigen::ArrayXd::Map(sizes.data(), roughness.size()) = roughness.abs();
    const double scale = median(sizes) / median_over_sigma + 1e-6;
    // Cauchy's weights pass over the edges of a sample, and the faint cells count for less, being noisier.
    const Eigen::ArrayXd faintness = visibility(here).min(visibility(there)) / visibility.mean();
    const Eigen::VectorXd weights = faintness.min(1).square() / (scale * scale + roughness.square() / 4);
    const double stiffness = static_cast<double>(steps.flux.size()) / 2 / std::pow(usual_flux_error, 2);
    const Eigen::Matrix2d normal =
        slopes.transpose() * weights.asDiagonal() * slopes + stiffness * Eigen::Matrix2d::Identity();
    const Eigen::Vector2d boost = -normal.ldlt().solve(
        slopes.transpose() * weights.cwiseProduct(roughness.matrix()) + stiffness * so_far);
    so_far += boost;
    steps.flux *= 1 - boost[0] * steps.phases.cos() - boost[1] * steps.phases.sin();
    steps.phases += boost[0] * steps.phases.sin() - boost[1] * steps.phases.cos();
    if (boost.norm() < 1e-5) break;
  }
}

}  // namespace

Eigen::MatrixX3d Steps::design() const {
  Eigen::MatrixX3d matrix(phases.size(), 3);
  matrix << flux, flux * phases.cos(), flux * phases.sin();
  return matrix;
}

Eigen::Matrix3Xd Steps::inverse() const {
  const Eigen::MatrixX3d matrix = design();
  const Eigen::Matrix3d normal = matrix.transpose() * matrix;
  require(normal.determinant() > 1e-6 * std::pow(phases.size(), 3),
          "the steps do not show three different places of the stepping curve");
  return normal.inverse() * matrix.transpose();
}

StepErrors Steps::errors_against(const Steps& nominal) const {
  const Eigen::ArrayXd errors = phases - nominal.phases;
  return {{errors.begin(), errors.end()}, {flux.begin(), flux.end()}};
}

double Curves::misfit(const Steps& steps) const {
  if (values.cols() <= 3) return 0;
  const Eigen::MatrixXd fitted = values * (steps.design() * steps.inverse()).transpose();
  const double explained = (fitted.colwise() - fitted.rowwise().mean()).squaredNorm() / 2;
  return (values - fitted).squaredNorm() / static_cast<double>(values.cols() - 3) / explained;
}

bool Curves::has_fringes(const Steps& steps) const {
  const Sinusoids cells(values, steps);
  return values.cols() > 3 && std::abs(cells.amplitude.sum()) < 0.75 * cells.size.sum();
}

Eigen::ArrayXd Curves::log_visibility(const Steps& steps) const {
  const Sinusoids cells(values, steps);
  return (cells.size / cells.mean).max(0.01).log();
}

Steps fit_steps(const Curves& curves, const Steps& nominal, const Eigen::ArrayXd& baseline) {
  // A frame that was never exposed tells nothing.
  if (!(curves.values.colwise().sum().minCoeff() > 0)) return nominal;
  Steps steps = StepFitter(curves.values, nominal).run();
  undo_boost(curves, baseline, steps);
  steps.phases -= (steps.phases - nominal.phases).mean();
  steps.flux /= steps.flux.mean();
  return steps;
}

}  // namespace phaseline
