// The CPU's loops over the pixels of an image. A thread takes a band of rows at a time.
#pragma once

#include <algorithm>

#include "core/cpu/lines.hpp"
#include "core/kernels/family.hpp"

namespace phaseline::cpu {

inline constexpr int band_rows = 16;

template <class Kernel>
void run_band(const kernels::Launch& launch, int band, int frame) {
  vectorised([&] {
    // A private copy, which the compiler knows that no store changes.
    const Kernel kernel = *static_cast<const Kernel*>(launch.kernel);
    const auto [width, height] = launch.extent;
    const int bottom = std::min((band + 1) * band_rows, height);
    [[maybe_unused]] kernels::Sums sums{};
    for (int y = band * band_rows; y < bottom; ++y) {
      if constexpr (requires { kernel.row(y, sums); }) {
        kernel.row(y, sums);
      } else if constexpr (kernels::SumKernel<Kernel>) {
        for (int x = 0; x < width; ++x) kernel(x, y, sums);
      } else if constexpr (requires { kernel.row(y, frame); }) {
        kernel.row(y, frame);
      } else {
        for (int x = 0; x < width; ++x) kernel(x, y, frame);
      }
    }
    if constexpr (kernels::SumKernel<Kernel>) launch.parts[band] = sums;
  });
}

template <class Kernel>
void run_lines(const kernels::Launch& launch, int band, int group) {
  transform_lines(*static_cast<const Kernel*>(launch.kernel), band * band_rows,
                  std::min((band + 1) * band_rows, launch.extent.height), group);
}

template <class Kernel>
constexpr kernels::CpuLoop loop_of() {
  if constexpr (requires { Kernel::gpu_only; }) {
    return nullptr;
  } else if constexpr (kernels::LineKernel<Kernel>) {
    return run_lines<Kernel>;
  } else {
    return run_band<Kernel>;
  }
}

}  // namespace phaseline::cpu

template <class... Kernels>
phaseline::kernels::CpuLoop phaseline::kernels::cpu_loop(Family<Kernels...> member) {
  static constexpr std::array loops{cpu::loop_of<Kernels>()...};
  return loops[member.index];
}
