// The GPU's launch of a line kernel: a block for each part of each line.
#pragma once

#include "core/fourier/line_kernel.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::gpu {

/// One thread for each butterfly of the middle and inner stages, in whole warps.
constexpr int line_threads(kernels::LineLayout layout) { return kernels::round_up(layout.groups(), 32); }

/// The outer stage takes its points from the kernel, and the inner one gives them back, in registers.
/// Neighbouring threads hold neighbouring points at both ends. For that the inner stage reads across the
/// line's R blocks, so each has one more spare slot, which spreads them over the banks.
template <class Kernel, int R, int Q>
__global__ void __launch_bounds__(line_threads({R, Q}), 640 / line_threads({R, Q}))
    transform_lines(const __grid_constant__ Kernel kernel, int groups) {
  using kernels::Direction;
  using kernels::Pair;
  extern __shared__ kernels::Complex<Pair> points[];
  constexpr int block = Q * Q + Q + 1;
  const kernels::LinePlan& plan = kernel.line_plan;
  // Blocks that run together differ in their group, so they share tables and sectors in the L2 cache.
  const int group = blockIdx.x % groups;
  const int part = blockIdx.x / groups % plan.parts;
  const int line = blockIdx.x / groups / plan.parts;
  const int thread = threadIdx.x;

  for (int j = thread; j < Q * Q; j += line_threads({R, Q})) {
    kernels::Points<Pair, R> v{};
    for (int first = j; first < plan.length(); first += R * Q * Q) {
      kernels::unrolled<R>([&](auto i) {
        const int n = first + i * Q * Q;
        v[i] = v[i] + plan.folded(kernel.template load<Pair>(n, line, group), n, part);
      });
    }
    kernels::butterfly<Direction::forward, Q * Q>(v, plan.twiddles.outer + j);
    kernels::scatter<block>(v, points + kernels::LineLayout{R, Q}.slot(j));
  }
  __syncthreads();
  if (thread < R * Q)
    kernels::middle_stage<Direction::forward, Q>(thread, points + thread / Q, plan.twiddles);
  __syncthreads();
  if (thread >= R * Q) return;
  auto v = kernels::gather<Q, 1>(points + thread % R * block + thread / R * (Q + 1));
  kernels::dft(v);
  kernels::unrolled<Q>(
      [&](auto k) { kernel.store(v[k], (thread + k * R * Q) * plan.parts + part, line, group); });
}

template <kernels::LineKernel Kernel, std::size_t Rung = 0>
void start(const Kernel& kernel, const kernels::Launch& launch, cudaStream_t stream) {
  constexpr kernels::LineLayout layout = kernels::ladder[Rung];
  if constexpr (layout.length() < kernels::longest_part) {
    if (layout.length() != kernel.line_plan.layout.length())
      return start<Kernel, Rung + 1>(kernel, launch, stream);
  }
  constexpr int bytes = kernels::bytes_of_part(layout);
  void (*const function)(Kernel, int) = transform_lines<Kernel, layout.outer, layout.inner>;
  cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  function<<<launch.extent.area() * launch.frames, line_threads(layout), bytes, stream>>>(kernel,
                                                                                          launch.frames);
}

}  // namespace phaseline::gpu
