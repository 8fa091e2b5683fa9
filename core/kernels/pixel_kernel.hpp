#pragma once

#include <variant>

#include "core/kernels/correction_kernels.hpp"
#include "core/kernels/detection_kernels.hpp"
#include "core/kernels/fit_kernels.hpp"
#include "core/kernels/image_kernels.hpp"
#include "core/kernels/projection_kernels.hpp"
#include "core/kernels/retrieval_kernels.hpp"
#include "core/kernels/statistics_kernels.hpp"
#include "core/kernels/wave_kernels.hpp"

namespace phaseline {
namespace kernels {

using Word128 = std::array<std::uint64_t, 2>;

template <template <class> class... Kernel>
using InBothPrecisions = std::variant<Reframe<std::uint8_t>, Reframe<std::uint16_t>, Reframe<std::uint32_t>,
                                      Reframe<std::uint64_t>, Reframe<Word128>, PlaceVertices, Rasterise,
                                      Kernel<float>..., Kernel<double>...>;

}  // namespace kernels

/// One pass over an image: a value that holds its arguments and is called with (x, y, frame) for each pixel,
/// in any order. It is written once, and each back end only supplies the loop. With the same results, a
/// kernel may also offer row(y, frame) for the CPU to call instead, and column<Rows>(x, top, stride, frame),
/// within 32 rows, for the GPU.
struct PixelKernel {
  kernels::InBothPrecisions<
      kernels::Convert, kernels::MultiplySeparable, kernels::Intensity, kernels::Correlate, kernels::Correct,
      kernels::ApplyResponse, kernels::Finish, kernels::Sharpen, kernels::Linearise, kernels::BlendFlats,
      kernels::RemoveZingers, kernels::SumColumns, kernels::Normalise, kernels::Resample, kernels::CrossPower,
      kernels::Project, kernels::Transmit, kernels::PhaseSteps, kernels::MultiplyPropagator, kernels::Paste,
      kernels::AbsorbPhotons, kernels::Detect, kernels::Zoom, kernels::Combine, kernels::RaiseToZero,
      kernels::DelayWave, kernels::Spread, kernels::WeighWave, kernels::ColumnMoments, kernels::CrossEdges>
      kernel;
};

}  // namespace phaseline
