#include <numeric>

#include "core/cpu/loops.hpp"
#include "core/kernels/sum_kernel.hpp"

namespace phaseline::cpu {
namespace {

template <class Kernel>
kernels::Sums sum_over(ThreadPool& pool, const Kernel& shared, Extent extent) {
  std::vector<kernels::Sums> bands(kernels::divide_up(extent.height, band_rows));
  pool.for_each(static_cast<int>(bands.size()), [&](int band, int /*thread*/) {
    vectorised([&] {
      const Kernel kernel = shared;
      kernels::Sums sums{};
      for (int y = band * band_rows; y < std::min((band + 1) * band_rows, extent.height); ++y) {
        for (int x = 0; x < extent.width; ++x) kernel(x, y, sums);
      }
      bands[band] = sums;
    });
  });
  return kernels::total_of(bands);
}

template <class T>
void accumulate_as(ThreadPool& pool, const Image& table) {
  const int width = table.width();
  pool.for_each(kernels::divide_up(table.height(), band_rows), [&](int band, int /*thread*/) {
    for (int y = band * band_rows; y < std::min((band + 1) * band_rows, table.height()); ++y)
      std::partial_sum(table.row<T>(y), table.row<T>(y) + width, table.row<T>(y));
  });
  const int share = kernels::round_up(kernels::divide_up(width, pool.size()), 64);
  pool.for_each(kernels::divide_up(width, share), [&](int part, int /*thread*/) {
    const int end = std::min((part + 1) * share, width);
    for (int y = 1; y < table.height(); ++y) {
      T* row = table.row<T>(y);
      for (int x = part * share; x < end; ++x) row[x] += row[x - width];
    }
  });
}

}  // namespace

kernels::Sums run_kernel(ThreadPool& pool, const SumKernel& kernel, Extent extent) {
  return std::visit([&](const auto& one) { return sum_over(pool, one, extent); }, kernel.kernel);
}

void accumulate(ThreadPool& pool, const Image& table) {
  if (table.type() == PixelType::float64) return accumulate_as<double>(pool, table);
  accumulate_as<kernels::Tally::Count>(pool, table);
}

}  // namespace phaseline::cpu
