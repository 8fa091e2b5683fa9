#pragma once

#include <cuda_runtime_api.h>

#include "core/backend.hpp"

namespace phaseline::gpu {

/// Loads cuFFT on first use, so that the program starts, and the fused kernels run, without it.
std::unique_ptr<Fft> plan_cufft(Extent extent, Precision precision, Fft::Domain domain, int device,
                                cudaStream_t stream);

}  // namespace phaseline::gpu
