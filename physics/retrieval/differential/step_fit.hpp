// The errors of a stack's steps and of its flux, found from its moire fringes.
#pragma once

#include "physics/retrieval/differential/steps.hpp"

namespace phaseline {

/// `baseline` is what the logarithm of the visibility is expected to follow, but for smooth changes and
/// edges.
Steps fit_steps(const Curves& curves, const Steps& nominal, const Eigen::ArrayXd& baseline);

}  // namespace phaseline
