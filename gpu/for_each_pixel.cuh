// The GPU's loop over the pixels of an image.
#pragma once

#include <algorithm>

#include "gpu/launch.hpp"

namespace phaseline::gpu {

inline constexpr int block_width = 32;
inline constexpr int block_height = 4;

template <class Kernel>
constexpr bool takes_columns = requires(const Kernel kernel) {
  kernel.template column<8>(0, 0, 0, 0);
};

template <class Kernel>
concept StatesItsShape = requires {
  Kernel::blocks_per_processor;
};

/// Enough rows for a thread to pay for its start, and few enough that a small image still fills the device.
template <class Kernel>
struct LaunchShape {
  static constexpr int rows_per_thread = takes_columns<Kernel> ? 8 : 4;
  static constexpr int blocks_per_processor = 8;
};

template <StatesItsShape Kernel>
struct LaunchShape<Kernel> {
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

template <class Kernel>
void launch(const Kernel& kernel, Extent extent, int frames, cudaStream_t stream) {
  constexpr int most_blocks = 65535;  // Along y and z.
  constexpr int rows = block_height * LaunchShape<Kernel>::rows_per_thread;
  for (int frame = 0; frame < frames; frame += most_blocks) {
    for (int row = 0; row < extent.height; row += most_blocks * rows) {
      const dim3 blocks(kernels::divide_up(extent.width, block_width),
                        std::min(kernels::divide_up(extent.height - row, rows), most_blocks),
                        std::min(frames - frame, most_blocks));
      for_each_pixel<<<blocks, dim3(block_width, block_height), 0, stream>>>(kernel, extent, row, frame);
    }
  }
}

}  // namespace phaseline::gpu
