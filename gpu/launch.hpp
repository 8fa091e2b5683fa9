// What the .cu files offer to the rest of the CUDA back end.
#pragma once

#include <cuda_runtime_api.h>

#include "core/fourier/line_fft.hpp"
#include "core/kernels/extent.hpp"

namespace phaseline::gpu {

/// Instantiated for each pass that CMakeLists.txt names.
template <class Pass>
cudaError_t launch_pass(const Pass& pass, kernels::LineLayout layout, Extent blocks, cudaStream_t stream);

template <class T>
cudaError_t launch_accumulate(T* table, Extent extent, cudaStream_t stream);

/// Fails if this build has no code that the current device can run.
cudaError_t probe_kernels();

}  // namespace phaseline::gpu
