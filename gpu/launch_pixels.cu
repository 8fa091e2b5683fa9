#include <algorithm>

#include "core/kernels/pixel_kernel.hpp"
#include "gpu/launch.hpp"

namespace phaseline::gpu {
namespace {

constexpr int block_width = 32;
constexpr int block_height = 4;

template <class Kernel>
constexpr bool takes_columns = requires(const Kernel kernel) {
  kernel.template column<8>(0, 0, 0, 0);
};

/// Enough for a thread to pay for its start, and few enough that a small image still fills the device.
template <class Kernel>
constexpr int rows_per_thread = takes_columns<Kernel> ? 8 : 4;

/// A warp takes 32 neighbouring pixels of a row, and a thread every fourth row of its block.
template <class Kernel>
__global__ void __launch_bounds__(block_width* block_height, 8)
    for_each_pixel(const __grid_constant__ Kernel kernel, Extent extent, int first_row, int first_frame) {
  constexpr int rows = rows_per_thread<Kernel>;
  const auto x = static_cast<int>(blockIdx.x * block_width + threadIdx.x);
  const auto top = static_cast<int>(first_row + blockIdx.y * block_height * rows + threadIdx.y);
  const int frame = first_frame + static_cast<int>(blockIdx.z);
  if (x >= extent.width || top >= extent.height) return;
  if constexpr (takes_columns<Kernel>) {
    kernel.template column<rows>(x, top, block_height, frame);
  } else {
    for (int i = 0; i < rows; ++i) {
      if (top + i * block_height < extent.height) kernel(x, top + i * block_height, frame);
    }
  }
}

template <class Kernel>
void launch(const Kernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  constexpr int most_blocks = 65535;  // Along y and z.
  constexpr int rows = block_height * rows_per_thread<Kernel>;
  for (int frame = 0; frame < frames; frame += most_blocks) {
    for (int row = 0; row < extent.height; row += most_blocks * rows) {
      const dim3 blocks(kernels::divide_up(extent.width, block_width),
                        std::min(kernels::divide_up(extent.height - row, rows), most_blocks),
                        std::min(frames - frame, most_blocks));
      for_each_pixel<<<blocks, dim3(block_width, block_height), 0, stream>>>(kernel, extent, row, frame);
    }
  }
}

}  // namespace

cudaError_t launch_pixels(const PixelKernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  std::visit([&](const auto& one) { launch(one, extent, frames, stream); }, kernel.kernel);
  return cudaGetLastError();
}

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, for_each_pixel<kernels::Convert<float>>);
}

}  // namespace phaseline::gpu
