#include <algorithm>

#include "core/kernels/pixel_kernel.hpp"
#include "gpu/launch.hpp"

namespace phaseline::gpu {
namespace {

constexpr int block_width = 32;
constexpr int block_height = 8;
constexpr int rows_per_thread = 4;

/// A warp takes 32 neighbouring pixels of a row, and a block a square of 32 x 32.
template <class Kernel>
__global__ void __launch_bounds__(block_width* block_height, 4)
    for_each_pixel(const __grid_constant__ Kernel kernel, Extent extent, int first_row, int first_frame) {
  const auto x = static_cast<int>(blockIdx.x * block_width + threadIdx.x);
  const auto top = static_cast<int>(first_row + blockIdx.y * block_height * rows_per_thread + threadIdx.y);
  if (x >= extent.width) return;
  for (int i = 0; i < rows_per_thread; ++i) {
    const int y = top + i * block_height;
    if (y < extent.height) kernel(x, y, first_frame + static_cast<int>(blockIdx.z));
  }
}

}  // namespace

cudaError_t launch_pixels(const PixelKernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  constexpr int most_blocks = 65535;  // Along y and z.
  constexpr int rows = block_height * rows_per_thread;
  for (int frame = 0; frame < frames; frame += most_blocks) {
    for (int row = 0; row < extent.height; row += most_blocks * rows) {
      const dim3 blocks(kernels::divide_up(extent.width, block_width),
                        std::min(kernels::divide_up(extent.height - row, rows), most_blocks),
                        std::min(frames - frame, most_blocks));
      std::visit([&](const auto& one) { for_each_pixel<<<blocks, dim3(block_width, block_height), 0, stream>>>(one, extent, row, frame); },
                 kernel.kernel);
    }
  }
  return cudaGetLastError();
}

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, for_each_pixel<kernels::Convert<float>>);
}

}  // namespace phaseline::gpu
