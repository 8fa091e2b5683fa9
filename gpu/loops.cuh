// The GPU's loops over the pixels of an image.
#pragma once

#include <algorithm>

#include "core/kernels/family.hpp"
#include "gpu/lines.cuh"

namespace phaseline::gpu {

inline constexpr int warp = 32;
inline constexpr int warps = 8;
inline constexpr unsigned all_lanes = 0xffffffffU;
inline constexpr int block_width = 32;
inline constexpr int block_height = 4;

template <class Kernel>
constexpr bool takes_columns = requires(const Kernel kernel) {
  kernel.template column<8>(0, 0, 0, 0);
};

/// Enough rows for a thread to pay for its start, and few enough that a small image still fills the device.
template <class Kernel>
struct LaunchShape {
  static constexpr int rows_per_thread = takes_columns<Kernel> ? 8 : 4;
  static constexpr int blocks_per_processor = 8;
};

template <class Kernel>
requires(Kernel::blocks_per_processor > 0) struct LaunchShape<Kernel> {
  static constexpr int rows_per_thread = Kernel::rows_per_thread;
  static constexpr int blocks_per_processor = Kernel::blocks_per_processor;
};

/// A warp takes 32 neighbouring pixels of a row, and a thread every fourth row of its block.
template <class Kernel>
__global__ void __launch_bounds__(block_width* block_height, LaunchShape<Kernel>::blocks_per_processor)
    for_each_pixel(const __grid_constant__ Kernel kernel, Extent extent, int first_row, int first_frame) {
  constexpr int rows = LaunchShape<Kernel>::rows_per_thread;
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

template <kernels::PixelKernel Kernel>
void start(const Kernel& kernel, const kernels::Launch& launch, cudaStream_t stream) {
  const Extent extent = launch.extent;
  constexpr int most_blocks = 65535;  // Along y and z.
  constexpr int rows = block_height * LaunchShape<Kernel>::rows_per_thread;
  for (int frame = 0; frame < launch.frames; frame += most_blocks) {
    for (int row = 0; row < extent.height; row += most_blocks * rows) {
      const dim3 blocks(kernels::divide_up(extent.width, block_width),
                        std::min(kernels::divide_up(extent.height - row, rows), most_blocks),
                        std::min(launch.frames - frame, most_blocks));
      for_each_pixel<<<blocks, dim3(block_width, block_height), 0, stream>>>(kernel, extent, row, frame);
    }
  }
}

/// A block takes whole rows, and leaves its sums for the host to add.
template <class Kernel>
__global__ void __launch_bounds__(warp* warps)
    sum_pixels(const __grid_constant__ Kernel kernel, Extent extent, kernels::Sums* partial) {
  __shared__ double of_warps[warps][Kernel::terms];
  kernels::Sums sums{};
  for (int y = blockIdx.x; y < extent.height; y += gridDim.x) {
    for (int x = threadIdx.x; x < extent.width; x += warp * warps) kernel(x, y, sums);
  }
#pragma unroll
  for (int term = 0; term < Kernel::terms; ++term) {
    for (int step = warp / 2; step > 0; step /= 2)
      sums[term] += __shfl_down_sync(all_lanes, sums[term], step);
    if (threadIdx.x % warp == 0) of_warps[threadIdx.x / warp][term] = sums[term];
  }
  __syncthreads();
  if (threadIdx.x >= sums.size()) return;
  double total = 0;
  for (int from = 0; from < warps && threadIdx.x < Kernel::terms; ++from)
    total += of_warps[from][threadIdx.x];
  partial[blockIdx.x][threadIdx.x] = total;
}

template <kernels::SumKernel Kernel>
void start(const Kernel& kernel, const kernels::Launch& launch, cudaStream_t stream) {
  sum_pixels<<<launch.parts.size(), warp * warps, 0, stream>>>(kernel, launch.extent, launch.parts.data());
}

template <class Kernel>
void loop(const kernels::Launch& launch, cudaStream_t stream) {
  start(*static_cast<const Kernel*>(launch.kernel), launch, stream);
}

}  // namespace phaseline::gpu

template <class... Kernels>
phaseline::kernels::CudaLoop phaseline::kernels::cuda_loop(Family<Kernels...> member) {
  static constexpr std::array<CudaLoop, sizeof...(Kernels)> loops{gpu::loop<Kernels>...};
  return loops[member.index];
}
