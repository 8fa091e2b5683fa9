// What lets one source serve g++ and nvcc.
#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#ifdef __CUDACC__
#define PHASELINE_HD __host__ __device__ __forceinline__
/// For rare paths, which must not take registers from the loop around them.
#define PHASELINE_HD_COLD __host__ __device__ __noinline__
#else
#define PHASELINE_HD inline
#define PHASELINE_HD_COLD [[gnu::noinline]]
#endif

namespace phaseline::kernels {

inline constexpr double pi = 3.14159265358979323846;

template <class Body, int... Indices>
PHASELINE_HD void unrolled(Body& body, std::integer_sequence<int, Indices...> /*indices*/) {
  (body(std::integral_constant<int, Indices>{}), ...);
}

/// Calls body(0) ... body(Count - 1) with compile-time indices, which keeps indexed arrays in registers.
template <int Count, class Body>
PHASELINE_HD void unrolled(Body body) {
  unrolled(body, std::make_integer_sequence<int, Count>{});
}

template <class T>
PHASELINE_HD constexpr T clamp(T value, T low, T high) {
  const T raised = value < low ? low : value;
  return raised > high ? high : raised;
}

template <class T>
PHASELINE_HD constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
PHASELINE_HD constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Of a normal number, to one unit in the last place.
PHASELINE_HD float reciprocal(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

/// a * b without overflow, for offsets into large images.
PHASELINE_HD constexpr std::int64_t wide(std::int64_t a, std::int64_t b) { return a * b; }

}  // namespace phaseline::kernels
