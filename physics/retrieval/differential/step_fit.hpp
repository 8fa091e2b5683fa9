// The errors of a stack's steps and of its flux, found from its moire fringes.
#pragma once

#include <Eigen/Core>

#include "core/kernels/extent.hpp"
#include "physics/retrieval/frame_report.hpp"

namespace phaseline {

/// Frame k is flux[k] · (a + b cos(phases[k]) + c sin(phases[k])), with a, b and c of each pixel.
struct Steps {
  Eigen::ArrayXd phases;
  Eigen::ArrayXd flux;

  /// From a, b and c to the frames.
  [[nodiscard]] Eigen::MatrixX3d design() const;
  /// The least-squares way back. Throws InputError if the phases do not fix a curve.
  [[nodiscard]] Eigen::Matrix3Xd inverse() const;
  [[nodiscard]] StepErrors errors_against(const Steps& nominal) const;
};

/// The stepping curves of small cells, which lie on a grid.
struct Curves {
  /// A row for each cell, and a column for each step.
  Eigen::MatrixXd values;
  Extent grid;

  /// The variance that the steps leave unexplained, over that which they explain, for each degree of freedom.
  /// It is 1 for noise.
  [[nodiscard]] double misfit(const Steps& steps) const;
  /// Whether the cells' phases differ by enough to tell the errors: by about half a period.
  [[nodiscard]] bool has_fringes(const Steps& steps) const;
  [[nodiscard]] Eigen::ArrayXd log_visibility(const Steps& steps) const;
};

/// `baseline` is what the logarithm of the visibility is expected to follow, but for smooth changes and
/// edges.
Steps fit_steps(const Curves& curves, const Steps& nominal, const Eigen::ArrayXd& baseline);

}  // namespace phaseline
