#include "gpu/launch.hpp"
#include "gpu/loops.cuh"

namespace phaseline::gpu {
namespace {

/// A warp goes along a row, with several stretches of it in flight.
template <class T>
__global__ void accumulate_rows(T* table, Extent extent) {
  constexpr int stretches = 8;
  const int y = blockIdx.x * blockDim.y + threadIdx.y;
  const int lane = threadIdx.x;
  if (y >= extent.height) return;
  T* row = table + extent.index(0, y);
  T carried = 0;
  for (int start = 0; start < extent.width; start += stretches * warp) {
    T values[stretches];
#pragma unroll
    for (int i = 0; i < stretches; ++i) {
      const int x = start + i * warp + lane;
      values[i] = x < extent.width ? row[x] : 0;
    }
#pragma unroll
    for (int i = 0; i < stretches; ++i) {
      for (int step = 1; step < warp; step *= 2) {
        const T before = __shfl_up_sync(all_lanes, values[i], step);
        if (lane >= step) values[i] += before;
      }
      const int x = start + i * warp + lane;
      if (x < extent.width) row[x] = carried + values[i];
      carried += __shfl_sync(all_lanes, values[i], warp - 1);
    }
  }
}

/// A block goes down 32 columns. Each warp holds a run of rows, and learns the sum above it from the others.
template <class T>
__global__ void __launch_bounds__(warp* warps) accumulate_columns(T* table, Extent extent) {
  constexpr int run = 16;
  __shared__ T totals[warps][warp];
  const int x = blockIdx.x * warp + threadIdx.x;
  T carried = 0;
  for (int start = 0; start < extent.height; start += warps * run) {
    const int top = start + threadIdx.y * run;
    T values[run];
#pragma unroll
    for (int i = 0; i < run; ++i)
      values[i] = extent.contains(x, top + i) ? table[extent.index(x, top + i)] : 0;
#pragma unroll
    for (int i = 1; i < run; ++i) values[i] += values[i - 1];
    totals[threadIdx.y][threadIdx.x] = values[run - 1];
    __syncthreads();
    T above = 0;
    for (unsigned other = 0; other < warps; ++other) {
      if (other == threadIdx.y) above = carried;
      carried += totals[other][threadIdx.x];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < run; ++i) {
      if (extent.contains(x, top + i)) table[extent.index(x, top + i)] = above + values[i];
    }
  }
}

}  // namespace

template <class T>
cudaError_t launch_accumulate(T* table, Extent extent, cudaStream_t stream) {
  accumulate_rows<<<kernels::divide_up(extent.height, 4), dim3(warp, 4), 0, stream>>>(table, extent);
  accumulate_columns<<<kernels::divide_up(extent.width, warp), dim3(warp, warps), 0, stream>>>(table, extent);
  return cudaGetLastError();
}

template cudaError_t launch_accumulate(double*, Extent, cudaStream_t);
template cudaError_t launch_accumulate(unsigned long long*, Extent, cudaStream_t);

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, accumulate_rows<double>);
}

}  // namespace phaseline::gpu
