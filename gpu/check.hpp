#pragma once

#include <cuda_runtime_api.h>

#include "core/error.hpp"

namespace phaseline::gpu {

/// Throws unless `status` is success. `action` completes "cannot ...".
inline void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Reported here, so it must not be blamed on the next launch too.
  if (status == cudaErrorMemoryAllocation) throw MemoryError("out of GPU or pinned memory: cannot ", action);
  throw DeviceError("CUDA cannot ", action, ": ", cudaGetErrorString(status));
}

}  // namespace phaseline::gpu
