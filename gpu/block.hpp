// What the GPU's fused passes share. A block of threads holds two lines in shared memory, and each thread
// carries a point of both: twiddles, factors and index arithmetic then serve two lines, and every access is
// 16 bytes wide.
//
// A pass is plain C++ over a `Team`, the threads of one block:
//
//   Team::threads, team.first()     how many there are, and this one's number
//   team.each<Count>(body)          body(index, round) for each index below Count, spread over the threads
//   team.each(count, body)          body(index), likewise
//   team.sync(), team.sync_warp()   barriers
//
// The tests run the same passes on the host, with a team of one.
#pragma once

#include "core/fourier/line_fft.hpp"
#include "core/kernels/lanes.hpp"

namespace phaseline::gpu {

using kernels::Pair;
using Value = kernels::Complex<float>;
using Point = kernels::Complex<Pair>;

PHASELINE_HD Point side_by_side(Value a, Value b) { return {{a.re, b.re}, {a.im, b.im}}; }

/// Two neighbouring values in device memory, stored with one instruction.
struct alignas(16) Values {
  Value a;
  Value b;
};

/// The stages between the outer ones. The Q threads that share a block of the line are in one warp.
template <int R, int Q, class Team, class Multiply>
PHASELINE_HD void convolve_blocks(const Team& team, Point* line, kernels::Twiddles twiddles,
                                  const Multiply& multiply) {
  using kernels::Direction;
  team.sync();
  team.template each<R * Q>(
      [&](int group, int) { kernels::middle_stage<Direction::forward, Q>(group, line, twiddles); });
  team.sync_warp();
  team.template each<R * Q>([&](int group, int) { kernels::inner_convolution<Q>(group, line, multiply); });
  team.sync_warp();
  team.template each<R * Q>(
      [&](int group, int) { kernels::middle_stage<Direction::inverse, Q>(group, line, twiddles); });
  team.sync();
}

/// A load of memory that no thread of the launch writes, which the compiler may move ahead of stores.
template <class T>
PHASELINE_HD T read_only(const T* address) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_class_v<T>) {
    static_assert(sizeof(T) == sizeof(float2));
    const float2 both = __ldg(reinterpret_cast<const float2*>(address));
    return {both.x, both.y};
  } else {
    return __ldg(address);
  }
#else
  return *address;
#endif
}

/// Which of a launch's blocks this is.
struct BlockIndex {
  int x;
  int y;
};

}  // namespace phaseline::gpu
