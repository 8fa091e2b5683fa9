#include "core/kernels/pixel_kernel.hpp"
#include "gpu/for_each_pixel.cuh"

namespace phaseline::gpu {

cudaError_t launch_pixels(const PixelKernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  std::visit([&](const auto& one) { launch(one, extent, frames, stream); }, kernel.kernel);
  return cudaGetLastError();
}

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, for_each_pixel<kernels::Convert<float>>);
}

}  // namespace phaseline::gpu
