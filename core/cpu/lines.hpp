// The CPU's loop over the lines of a line kernel.
#pragma once

#include "core/cpu/line_transform.hpp"
#include "core/fourier/line_kernel.hpp"

namespace phaseline::cpu {

template <class Kernel>
void transform_lines(const Kernel& shared, int first, int end, int group) {
  const kernels::LinePlan plan = shared.line_plan;
  const int outer = plan.layout.outer;
  const int inner = plan.layout.inner;
  const int length = plan.layout.length();
  const Image storage = allocate_points({plan.layout.slots(), 1}, 1);
  auto* points = storage.data<Point>();
  for (int task = first * plan.parts; task < end * plan.parts; ++task) {
    const int line = task / plan.parts;
    const int part = task % plan.parts;
    // Each loop has a private copy of the kernel, which the compiler knows that no store changes.
    vectorised([&] {
      const Kernel kernel = shared;
      for (int start = 0; start < plan.length(); start += length) {
        for (int run = 0; run < outer * inner; ++run) {
          for (int i = 0; i < inner; ++i) {
            const int n = start + run * inner + i;
            const Point value = plan.folded(kernel.template load<Floats>(n, line, group), n, part);
            Point& slot = points[run * (inner + 1) + i];
            slot = start == 0 ? value : slot + value;
          }
        }
      }
    });
    LineTransform{plan.layout, plan.twiddles}.forward(points);
    vectorised([&] {
      const Kernel kernel = shared;
      int k = part;
      for (int slow = 0; slow < inner; ++slow) {
        for (int middle = 0; middle < inner; ++middle) {
          for (int fast = 0; fast < outer; ++fast, k += plan.parts)
            kernel.store(points[(fast * inner + middle) * (inner + 1) + slow], k, line, group);
        }
      }
    });
  }
}

}  // namespace phaseline::cpu
