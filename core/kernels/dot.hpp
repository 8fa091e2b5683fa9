#pragma once

#include <array>

namespace phaseline::kernels {

/// For the CPU. It keeps many partial sums, since the compiler may not reorder one to vectorise it.
template <class Real>
double dot(const Real* a, const Real* b, int count) {
  constexpr int ways = 32;
  std::array<Real, ways> parts{};
  const int whole = count / ways * ways;
  for (int first = 0; first < whole; first += ways) {
    for (int i = 0; i < ways; ++i) parts[i] += a[first + i] * b[first + i];
  }
  double sum = 0;
  for (int i = whole; i < count; ++i) sum += a[i] * b[i];
  for (const Real part : parts) sum += part;
  return sum;
}

}  // namespace phaseline::kernels
