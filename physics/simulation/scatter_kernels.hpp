// The pixel kernel of scatter_blur.hpp.
#pragma once

#include "core/kernels/family.hpp"

namespace phaseline::kernels {

/// Frame k takes the signal's share for the thickness k² · first_level, by linear interpolation.
template <class Real>
struct ShareByThickness {
  Pixels<Real> shares;
  Pixels<const Real> signal;
  Pixels<const Real> thickness;
  Real first_level;
  int levels;

  PHASELINE_HD void operator()(int x, int y, int level) const {
    const Real depth =
        clamp<Real>(thickness(x, y) / first_level, 0, static_cast<Real>((levels - 1) * (levels - 1)));
    const Real beyond = depth - static_cast<Real>(level * level);
    const Real share = 1 - std::abs(beyond) / static_cast<Real>(beyond >= 0 ? 2 * level + 1 : 2 * level - 1);
    shares(x, y, level) = share > 0 ? share * signal(x, y) : 0;
  }
};

using ScatterKernels = InBothPrecisions<ShareByThickness>;
ScatterKernels family_of(ScatterKernels);

}  // namespace phaseline::kernels
