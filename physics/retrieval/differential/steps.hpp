// The least-squares sinusoid through the frames of a stack.
#pragma once

#include <Eigen/Core>
#include <array>

#include "core/kernels/extent.hpp"
#include "physics/retrieval/frame_report.hpp"

namespace phaseline {

/// Frame k is flux[k] · (a + b cos(phases[k]) + c sin(phases[k])), with a, b and c of each pixel.
struct Steps {
  Eigen::ArrayXd phases;
  Eigen::ArrayXd flux;
  /// The phases of a second curve in the same frames, as a two-dimensional grating makes; or empty.
  Eigen::ArrayXd cross = {};
  /// The usual size of the second and the third harmonic, over that of the first.
  std::array<double, 2> overtones = {};

  /// From a, b and c to the frames.
  [[nodiscard]] Eigen::MatrixX3d design() const;
  /// The least-squares way back, which is all but blind to the second curve and to the overtones.
  [[nodiscard]] Eigen::Matrix3Xd inverse() const;
  /// Whether there is such a way.
  [[nodiscard]] bool fix_curve() const;
  [[nodiscard]] StepErrors errors_against(const Steps& nominal) const;
};

/// Each row of the values is mean + Re(amplitude · exp(i phase)).
struct Sinusoids {
  Sinusoids(const Eigen::MatrixXd& values, const Steps& steps);

  Eigen::ArrayXd mean;
  Eigen::ArrayXcd amplitude;
  Eigen::ArrayXd size;
  /// At least `faintest`, so that it has a logarithm.
  Eigen::ArrayXd visibility;
  static constexpr double faintest = 0.01;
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
};

}  // namespace phaseline
