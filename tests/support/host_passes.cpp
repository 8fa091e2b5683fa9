#include "tests/support/host_passes.hpp"

namespace phaseline::test {
namespace {

struct TeamOfOne {
  static constexpr int threads = 1;
  static int first() { return 0; }

  template <int Count, class Body>
  static void each(const Body& body) {
    for (int index = 0; index < Count; ++index) body(index, index);
  }

  template <class Body>
  static void each(int count, const Body& body) {
    for (int index = 0; index < count; ++index) body(index);
  }

  static void sync() {}
  static void sync_warp() {}
};

}  // namespace

void run_on_host(const gpu::Pass& pass, kernels::LineLayout layout, Extent blocks) {
  const float poison = std::numeric_limits<float>::quiet_NaN();
  kernels::unrolled<host_layouts.size()>([&](auto rung) {
    constexpr kernels::LineLayout candidate = host_layouts[decltype(rung)::value];
    if (candidate.length() != layout.length()) return;
    for (int block = 0; block < blocks.area(); ++block) {
      std::vector<gpu::Point> line(layout.slots(), {{poison, poison}, {poison, poison}});
      const gpu::BlockIndex index{block % blocks.width, block / blocks.width};
      std::visit(
          [&](const auto& one) {
            one.template run<candidate.outer, candidate.inner>(TeamOfOne{}, line.data(), index);
          },
          pass);
    }
  });
}

}  // namespace phaseline::test
