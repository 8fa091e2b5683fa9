#include "core/kernels/filter_kernel.hpp"
#include "gpu/for_each_pixel.cuh"

namespace phaseline::gpu {

cudaError_t launch_pixels(const FilterKernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  std::visit([&](const auto& one) { launch(one, extent, frames, stream); }, kernel.kernel);
  return cudaGetLastError();
}

}  // namespace phaseline::gpu
