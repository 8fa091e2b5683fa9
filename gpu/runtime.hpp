// The host's calls of CUDA and cuFFT.
#pragma once

#include <cuda_runtime_api.h>

#include "core/backend.hpp"
#include "core/error.hpp"

namespace phaseline::gpu {

/// Throws unless `status` is success. `action` completes "cannot ...".
inline void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so it must not be blamed on the next launch too.
  if (status == cudaErrorMemoryAllocation) throw MemoryError("out of GPU or pinned memory: cannot ", action);
  const bool may_be_forked = status == cudaErrorInitializationError;
  throw DeviceError("CUDA cannot ", action, ": ", cudaGetErrorString(status),
                    may_be_forked ? " (a process cannot have it after a fork; spawn it instead)" : "");
}

/// Loads cuFFT on first use, so that the program starts, and the fused kernels run, without it.
std::unique_ptr<Fft> plan_cufft(Extent extent, Precision precision, Fft::Domain domain, int device,
                                cudaStream_t stream);

}  // namespace phaseline::gpu
