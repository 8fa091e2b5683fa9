#pragma once

#include <variant>

#include "core/kernels/fit_kernels.hpp"
#include "core/kernels/statistics_kernels.hpp"

namespace phaseline {

/// A pixel kernel that also adds up: it is called with (x, y, sums) for each pixel of one frame, and adds to
/// its first `terms` sums. The order of the additions is fixed, so a result is the same on every run.
struct SumKernel {
  template <template <class> class... Kernel>
  using Alternatives = std::variant<Kernel<float>..., Kernel<double>...>;

  Alternatives<kernels::Moments, kernels::Roughness, kernels::Jumps, kernels::Differences,
               kernels::Similarity, kernels::Dot, kernels::Misfit, kernels::PhaseGradient>
      kernel;
};

}  // namespace phaseline
