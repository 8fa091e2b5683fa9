#pragma once

#include <variant>

#include "core/filters/area_kernels.hpp"
#include "core/filters/channel_kernels.hpp"
#include "core/filters/window_kernels.hpp"

namespace phaseline {

/// The pixel kernels that only image filters use. They are a family of their own so that they compile apart.
struct FilterKernel {
  template <template <class> class... Kernel>
  using Alternatives =
      std::variant<kernels::StripBlur<1>, kernels::StripBlur<2>, kernels::StripBlur<3>, kernels::StripBlur<4>,
                   kernels::StripBlur<5>, kernels::StripBlur<6>, kernels::StripBlur<7>, kernels::StripBlur<8>,
                   kernels::ClearTable, Kernel<float>..., Kernel<double>...>;

  Alternatives<kernels::Unpack, kernels::Luminance, kernels::Pack, kernels::Flip, kernels::FindRange,
               kernels::Stretch, kernels::ButterworthGain, kernels::Correlate2d, kernels::Median,
               kernels::MaxPool, kernels::VariableBlur, kernels::SumToMean, kernels::FillTable,
               kernels::SquareMean, kernels::ChooseRadius>
      kernel;
};

}  // namespace phaseline
