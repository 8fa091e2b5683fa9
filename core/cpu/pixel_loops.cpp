#include "core/cpu/loops.hpp"
#include "core/kernels/pixel_kernel.hpp"

namespace phaseline::cpu {

void run_kernel(ThreadPool& pool, const PixelKernel& kernel, Extent extent, int frames) {
  std::visit([&](const auto& one) { for_each_pixel(pool, one, extent, frames); }, kernel.kernel);
}

}  // namespace phaseline::cpu
