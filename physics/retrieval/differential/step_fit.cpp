// Gauss and Newton's method by variable projection (Golub and Pereyra, 1973), on three kinds of evidence.
//
// The misfit of the cells' curves leaves some errors open: a Lorentz boost of every (a, b, c) is made up for
// by other steps and flux, and few steps leave more. But those errors lay the fringes over the visibility, so
// its roughness counts too. And they are about as large as those that do show, so the spread of the errors is
// estimated along with them (MacKay, Neural Comput. 4, 415 (1992)), which leaves exact steps alone.
#include "physics/retrieval/differential/step_fit.hpp"

#include <Eigen/Dense>

#include "core/statistics.hpp"
#include "physics/correction/levels.hpp"

namespace phaseline {
namespace {

/// Flaws of the model do not average out as noise does, so the evidence counts as at most so many values.
constexpr double independent_cells = 100;
constexpr double independent_neighbours = 50;

double median_of(const Eigen::ArrayXd& values) {
  std::vector<double> copy(values.begin(), values.end());
  return median(copy);
}

/// The unknowns are the phases, the logarithms of the flux, and a second and a third harmonic that all curves
/// share, which would otherwise pass for errors of the steps.
class StepFitter {
 public:
  StepFitter(const Curves& curves, const Steps& nominal, const Eigen::ArrayXd& baseline)
      : values_(&curves.values),
        nominal_(&nominal),
        baseline_(&baseline),
        count_(nominal.phases.size()),
        steps_(nominal),
        overtones_(Eigen::MatrixXd::Zero(curves.values.rows(), count_)) {
    for (int y = 0; y < curves.grid.height; ++y) {
      for (int x = 0; x < curves.grid.width; ++x) {
        for (const Offset next : {Offset{x + 1, y}, Offset{x, y + 1}}) {
          if (!curves.grid.contains(next.x, next.y)) continue;
          here_.push_back(curves.grid.index(x, y));
          there_.push_back(curves.grid.index(next.x, next.y));
        }
      }
    }
  }

  Steps run(const Eigen::ArrayXd& first_flux) && {
    steps_.flux = first_flux;
    for (int round = 0; round < 20; ++round) {
      // The spread is only known once the errors roughly are.
      if (improve(round >= 2) < 1e-4 && round > 3) break;
    }
    steps_.phases -= (steps_.phases - nominal_->phases).mean();
    // A frame in which the beam failed says nothing of the usual flux.
    const Eigen::ArrayXd is_usual = (steps_.flux > 0.7 * median_of(steps_.flux)).cast<double>();
    steps_.flux *= is_usual.sum() / (is_usual * steps_.flux).sum();
    steps_.overtones = {std::hypot(shape_[0], shape_[1]), std::hypot(shape_[2], shape_[3])};
    return steps_;
  }

 private:
  static constexpr int shape_terms = 4;

  /// How the cells' values change with each unknown.
  struct Slopes {
    /// A column for each phase and then for each flux, which bear on their own frame alone.
    Eigen::MatrixXd steps;
    std::array<Eigen::MatrixXd, shape_terms> shapes;
  };

  /// Of the normal matrix, only the lower half is kept.
  struct Equations {
    Eigen::MatrixXd normal;
    Eigen::VectorXd gradient;
  };

  [[nodiscard]] Slopes slopes_at(const Sinusoids& cells) const {
    const Eigen::ArrayXXcd wave = (cells.amplitude / cells.size).matrix() *
                                  (std::complex<double>(0, 1) * steps_.phases).exp().matrix().transpose();
    const Eigen::ArrayXXd scale = cells.size.matrix() * steps_.flux.matrix().transpose();
    const Eigen::ArrayXXcd second = wave * wave;
    const Eigen::ArrayXXcd third = second * wave;
    Slopes slopes{Eigen::MatrixXd(wave.rows(), 2 * count_),
                  {scale * second.real(), scale * second.imag(), scale * third.real(), scale * third.imag()}};
    slopes.steps << -scale * wave.imag(),
        (cells.mean.matrix() * steps_.flux.matrix().transpose()).array() + scale * wave.real();
    return slopes;
  }

  [[nodiscard]] Equations of_misfit(const Slopes& slopes, const Sinusoids& cells) const {
    const Eigen::VectorXd weights = cells.mean.rsqrt();  // For the photons' noise.
    const Eigen::MatrixXd projector =
        Eigen::MatrixXd::Identity(count_, count_) - steps_.design() * steps_.inverse();
    const Eigen::MatrixXd residual = weights.asDiagonal() * (*values_ - overtones_) * projector;
    const Eigen::MatrixXd weighted = weights.asDiagonal() * slopes.steps;
    const auto along_steps = [&](const Eigen::MatrixXd& frames) -> Eigen::VectorXd {
      return weighted.cwiseProduct(frames.replicate(1, 2)).colwise().sum();
    };
    const Eigen::Index own = 2 * count_;
    Equations sums{Eigen::MatrixXd::Zero(own + shape_terms, own + shape_terms),
                   Eigen::VectorXd(own + shape_terms)};
    sums.normal.topLeftCorner(own, own) =
        (weighted.transpose() * weighted).cwiseProduct(projector.replicate(2, 2));
    sums.gradient.head(own) = along_steps(residual);
    for (int j = 0; j < shape_terms; ++j) {
      const Eigen::MatrixXd projected = weights.asDiagonal() * slopes.shapes[j] * projector;
      sums.normal.row(own + j).head(own) = along_steps(projected);
      for (int i = 0; i <= j; ++i)
        sums.normal(own + j, own + i) = projected.cwiseProduct(weights.asDiagonal() * slopes.shapes[i]).sum();
      sums.gradient[own + j] = projected.cwiseProduct(residual).sum();
    }
    const double noise = residual.squaredNorm() / std::max(static_cast<double>(count_) - 3, 1.0) +
                         1e-8 * weighted.squaredNorm();
    return {sums.normal * independent_cells / noise, sums.gradient * independent_cells / noise};
  }

  void add_roughness(const Slopes& slopes, Equations& sums) const {
    if (here_.empty()) return;
    const Sinusoids cells(*values_ - overtones_, steps_);
    const Eigen::ArrayXd power = (cells.visibility * cells.mean).square();
    Eigen::MatrixX3d by_curve(power.size(), 3);
    by_curve << -1 / cells.mean, cells.amplitude.real() / power, -cells.amplitude.imag() / power;
    const Eigen::MatrixXd change = (by_curve * steps_.inverse()).replicate(1, 2).cwiseProduct(slopes.steps);
    const Eigen::MatrixXd rates = change(here_, Eigen::indexing::all) - change(there_, Eigen::indexing::all);
    const Eigen::ArrayXd logarithm = cells.visibility.log() - *baseline_;
    const Eigen::ArrayXd roughness = logarithm(here_) - logarithm(there_);
    // Cauchy's weights pass over the edges of a sample, and the faint cells count for less, being noisier.
    const double scale = median_of(roughness.abs()) / median_over_sigma + 1e-4;
    const Eigen::ArrayXd faintness =
        cells.visibility(here_).min(cells.visibility(there_)) / cells.visibility.mean();
    const Eigen::VectorXd weights = faintness.min(1).square() / (scale * scale + roughness.square() / 4) *
                                    independent_neighbours / static_cast<double>(roughness.size());
    sums.normal.topLeftCorner(2 * count_, 2 * count_) += rates.transpose() * weights.asDiagonal() * rates;
    sums.gradient.head(2 * count_) += rates.transpose() * weights.cwiseProduct(roughness.matrix());
  }

  /// Returns the size of its step.
  double improve(bool estimates_spread) {
    const Sinusoids cells(*values_ - overtones_, steps_);
    const Slopes slopes = slopes_at(cells);
    overtones_.setZero();
    for (int j = 0; j < shape_terms; ++j) overtones_ += shape_[j] * slopes.shapes[j];
    Equations sums = of_misfit(slopes, cells);
    add_roughness(slopes, sums);

    constexpr double usual_overtone = 0.3;
    Eigen::ArrayXd variance(sums.gradient.size());
    Eigen::ArrayXd errors(sums.gradient.size());
    variance << Eigen::ArrayXd::Constant(count_, variance_[0]),
        Eigen::ArrayXd::Constant(count_, variance_[1]),
        Eigen::Array4d::Constant(usual_overtone * usual_overtone);
    errors << steps_.phases - nominal_->phases, steps_.flux.log(), shape_;
    sums.normal.diagonal() += variance.inverse().matrix();
    const Eigen::MatrixXd covariance = sums.normal.selfadjointView<Eigen::Lower>().ldlt().solve(
        Eigen::MatrixXd::Identity(errors.size(), errors.size()));
    Eigen::ArrayXd change = covariance * (sums.gradient - (errors / variance).matrix());
    constexpr double longest = 0.5;
    change /= std::max(1.0, change.abs().maxCoeff() / longest);
    steps_.phases += change.head(count_);
    steps_.flux *= change.segment(count_, count_).exp();
    shape_ += change.tail<shape_terms>();
    if (estimates_spread) estimate_spread(errors + change, 1 - covariance.diagonal().array() / variance);
    return change.abs().maxCoeff();
  }

  /// `known` is the share of each error that the evidence fixes.
  void estimate_spread(const Eigen::ArrayXd& errors, const Eigen::ArrayXd& known) {
    constexpr std::array least{1e-3, 2e-4};
    for (const int kind : {0, 1}) {
      variance_[kind] = errors.segment(kind * count_, count_).square().sum() /
                            std::max(known.segment(kind * count_, count_).sum(), 0.5) +
                        least[kind] * least[kind];
    }
  }

  const Eigen::MatrixXd* values_;
  const Steps* nominal_;
  const Eigen::ArrayXd* baseline_;
  Eigen::Index count_;
  /// Pairs of neighbouring cells.
  std::vector<Eigen::Index> here_;
  std::vector<Eigen::Index> there_;

  Steps steps_;
  Eigen::Array4d shape_ = Eigen::Array4d::Zero();
  Eigen::MatrixXd overtones_;
  /// Of the phases, and of the flux.
  std::array<double, 2> variance_{0.3 * 0.3, 0.1 * 0.1};
};

}  // namespace

Steps fit_steps(const Curves& curves, const Steps& nominal, const Eigen::ArrayXd& baseline) {
  const Eigen::ArrayXd light = curves.values.colwise().mean();
  constexpr double unexposed = 1e-3;
  if ((light > unexposed * light.abs().maxCoeff()).count() < 3) return nominal;
  // The fringes mostly average out, so this is near the flux, even of a frame in which the beam failed.
  return StepFitter(curves, nominal, baseline).run((light / light.mean()).max(unexposed));
}

}  // namespace phaseline
