// A kernel is a value that holds its arguments and is called for each pixel. It is written once, and each
// back end only supplies the loop.
//
// The kernels of a subject are a family. They live in a header such as wave_kernels.hpp, which ends with
//
//   using WaveKernels = InBothPrecisions<PhaseSteps, MultiplyPropagator>;
//   WaveKernels family_of(WaveKernels);
//
// The build finds the header by its name, and compiles the family apart for each back end.
#pragma once

#include <array>
#include <concepts>
#include <span>

#include "core/kernels/extent.hpp"
#include "core/kernels/portable.hpp"

struct CUstream_st;

namespace phaseline::kernels {

/// An Image as a kernel holds it. `data` is null for an empty one.
template <class T>
struct Pixels {
  Pixels(T* first, Extent size) : data(first), extent(size) {}
  Pixels(const auto& image) : Pixels(image.template data<T>(), image.extent()) {}

  PHASELINE_HD T& operator()(int x, int y, int frame = 0) const { return data[extent.index(x, y, frame)]; }

  T* data;
  Extent extent;
};

/// Called with (x, y, frame), in any order. With the same results, it may also offer row(y, frame) for the
/// CPU to call instead, and column<Rows>(x, top, stride, frame), within 32 rows, for the GPU.
template <class Kernel>
concept PixelKernel = std::invocable<const Kernel, int, int, int>;

using Sums = std::array<double, 8>;

/// Called with (x, y, sums) for each pixel of one frame, and adds to the first `terms` sums. The order of the
/// additions is fixed, so a result is the same on every run. It may offer row(y, sums) for the CPU.
template <class Kernel>
concept SumKernel = std::invocable<const Kernel, int, int, Sums&>;

/// Gives the points of lines, and takes their Fourier transforms: see core/fourier/line_kernel.hpp.
template <class Kernel>
concept LineKernel = requires(const Kernel kernel) {
  kernel.line_plan;
};

/// One of `Kernels`, by its place among them. Overload resolution on family_of() finds a kernel's family,
/// since that is the only one that it converts to.
template <class... Kernels>
struct Family {
  template <class... More>
  using And = Family<Kernels..., More...>;

  template <class Kernel, class = std::enable_if_t<(std::is_same_v<Kernel, Kernels> || ...)>>
  constexpr Family(const Kernel& /*member*/) {
    constexpr std::array matches{std::is_same_v<Kernel, Kernels>...};
    while (!matches[index]) ++index;
  }

  int index = 0;
};

template <template <class> class... Kernels>
using InBothPrecisions = Family<Kernels<float>..., Kernels<double>...>;

struct Launch;
using CpuLoop = void (*)(const Launch& launch, int band, int frame);
using CudaLoop = void (*)(const Launch& launch, CUstream_st* stream);

/// Defined in core/cpu/loops.hpp and gpu/loops.cuh, which only a family's own two units include.
template <class... Kernels>
CpuLoop cpu_loop(Family<Kernels...> member);
template <class... Kernels>
CudaLoop cuda_loop(Family<Kernels...> member);

/// A kernel of any family, as a back end sees it.
struct Launch {
  const void* kernel;
  CpuLoop on_cpu;
  CudaLoop on_cuda;
  Extent extent;
  int frames;
  /// Where each band or block of a SumKernel leaves its sums.
  std::span<Sums> parts = {};

  template <class Kernel>
  static Launch of(const Kernel& kernel, Extent extent, int frames) {
    const decltype(family_of(kernel)) member = kernel;
    return {&kernel, cpu_loop(member), cuda_loop(member), extent, frames};
  }
};

}  // namespace phaseline::kernels
