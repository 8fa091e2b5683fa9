// Turns a pass into a CUDA kernel for each length on the ladder.
#pragma once

#include "core/fourier/lengths.hpp"
#include "gpu/block.hpp"
#include "gpu/launch.hpp"

namespace phaseline::gpu {

template <int Threads>
struct BlockTeam {
  static constexpr int threads = Threads;

  __device__ int first() const {
    __builtin_assume(threadIdx.x < Threads);
    return static_cast<int>(threadIdx.x);
  }

  template <int Count, class Body>
  __device__ __forceinline__ void each(const Body& body) const {
#pragma unroll 1
    for (int round = 0; round < kernels::divide_up(Count, Threads); ++round) {
      const int index = round * Threads + first();
      if (Count % Threads == 0 || index < Count) body(index, round);
    }
  }

  /// Unrolled, to keep several loads in flight.
  template <class Body>
  __device__ __forceinline__ void each(int count, const Body& body) const {
#pragma unroll 4
    for (int index = first(); index < count; index += Threads) body(index);
  }

  __device__ void sync() const { __syncthreads(); }
  __device__ void sync_warp() const { __syncwarp(); }
};

/// How many blocks to leave registers for. A butterfly takes four for each point, and four more to work in.
constexpr int resident_blocks(kernels::LineLayout layout, int threads) {
  const int registers = layout.outer > 20 ? 255 : (layout.outer > 12 ? 128 : 96);
  const int blocks = 65536 / (registers * threads);
  return blocks > 16 ? 16 : blocks;
}

template <class Pass, int R, int Q, int Threads = Pass::threads({R, Q}),
          int Blocks = resident_blocks({R, Q}, Threads)>
__global__ void __launch_bounds__(Threads, Blocks) pass_kernel(const __grid_constant__ Pass pass) {
  extern __shared__ Point line[];
  pass.template run<R, Q>(BlockTeam<Threads>{}, line,
                          {static_cast<int>(blockIdx.x), static_cast<int>(blockIdx.y)});
}

template <class Pass>
cudaError_t launch_pass(const Pass& pass, kernels::LineLayout layout, Extent blocks, cudaStream_t stream) {
  using Kernel = void (*)(Pass);
  const Kernel kernel =
      with_radices(layout, [](auto r, auto q) -> Kernel { return pass_kernel<Pass, r(), q()>; });
  const int bytes = layout.slots() * static_cast<int>(sizeof(Point));
  if (bytes > 48 << 10) {
    const cudaError_t status =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    if (status != cudaSuccess) return status;
  }
  kernel<<<dim3(blocks.width, blocks.height), Pass::threads(layout), bytes, stream>>>(pass);
  return cudaGetLastError();
}

}  // namespace phaseline::gpu
