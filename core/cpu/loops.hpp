// The CPU's loops over the pixels of an image, one for each family of kernels.
#pragma once

#include "core/backend.hpp"
#include "core/cpu/simd.hpp"
#include "core/runtime/threads.hpp"

namespace phaseline::cpu {

void run_kernel(ThreadPool& pool, const PixelKernel& kernel, Extent extent, int frames);
void run_kernel(ThreadPool& pool, const FilterKernel& kernel, Extent extent, int frames);
kernels::Sums run_kernel(ThreadPool& pool, const SumKernel& kernel, Extent extent);
void accumulate(ThreadPool& pool, const Image& table);

inline constexpr int band_rows = 16;

template <class Kernel>
void for_each_pixel(ThreadPool& pool, const Kernel& shared, Extent extent, int frames) {
  const int bands = kernels::divide_up(extent.height, band_rows);
  pool.for_each(bands * frames, [&](int task, int /*thread*/) {
    vectorised([&] {
      const Kernel kernel = shared;  // A private copy, which the compiler knows that no store changes.
      const int frame = task / bands;
      const int top = task % bands * band_rows;
      const int width = extent.width;
      for (int y = top; y < std::min(top + band_rows, extent.height); ++y) {
        if constexpr (requires { kernel.row(y, frame); }) {
          kernel.row(y, frame);
        } else {
          for (int x = 0; x < width; ++x) kernel(x, y, frame);
        }
      }
    });
  });
}

}  // namespace phaseline::cpu
