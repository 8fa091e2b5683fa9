#pragma once

#include <bit>
#include <limits>

#include "core/kernels/portable.hpp"

namespace phaseline::kernels {

/// The least and greatest of some values. Empty while low > high.
struct Range {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  PHASELINE_HD void include(float value) {
#ifdef __CUDA_ARCH__
    low = fminf(low, value);
    high = fmaxf(high, value);
#else
    low = value < low ? value : low;
    high = value > high ? value : high;
#endif
  }
};

/// What kernels report besides their images. Any number of threads may add to one at the same time.
class Tally {
 public:
  using Count = unsigned long long;  // The type that CUDA's atomicAdd takes.

  Count repaired = 0;    ///< input pixels with no usable value, filled from their neighbours
  Count negative = 0;    ///< input pixels raised to zero
  Count zingers = 0;     ///< input pixels replaced by the median around them
  Count clamped = 0;     ///< filtered transmissions raised to the smallest one allowed
  Count saturated = 0;   ///< pixels beyond the range of the detector, or of their type
  Count unrefined = 0;   ///< frames whose nonlinear fit ran away, and was dropped
  Count not_finite = 0;  ///< simulated pixels

  PHASELINE_HD static void add(Count& count, Count events = 1) {
#ifdef __CUDA_ARCH__
    atomicAdd(&count, events);
#else
    __atomic_fetch_add(&count, events, __ATOMIC_RELAXED);
#endif
  }

  PHASELINE_HD void include(Range range) {
    raise(negated_low_, ordered(-range.low));
    raise(high_, ordered(range.high));
  }

  void include_counts(const Tally& other) {
    add(repaired, other.repaired);
    add(negative, other.negative);
    add(zingers, other.zingers);
    add(clamped, other.clamped);
    add(saturated, other.saturated);
    add(unrefined, other.unrefined);
    add(not_finite, other.not_finite);
  }

  void include(const Tally& other) {
    include_counts(other);
    include(other.range());
  }

  [[nodiscard]] Range range() const { return {-from_ordered(negated_low_), from_ordered(high_)}; }

 private:
  /// Floats have no atomic maximum, so they are kept as integers that sort the same way.
  PHASELINE_HD static int reordered(int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; }
  PHASELINE_HD static int ordered(float value) { return reordered(std::bit_cast<int>(value)); }
  static float from_ordered(int key) { return std::bit_cast<float>(reordered(key)); }

  /// Looks before it writes: a new maximum is rare, and atomics on one address queue up.
  PHASELINE_HD static void raise(int& maximum, int key) {
#ifdef __CUDA_ARCH__
    if (key > maximum) atomicMax(&maximum, key);
#else
    int seen = __atomic_load_n(&maximum, __ATOMIC_RELAXED);
    while (key > seen &&
           !__atomic_compare_exchange_n(&maximum, &seen, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
  }

  int negated_low_ = ordered(Range{}.high);
  int high_ = ordered(Range{}.high);
};

}  // namespace phaseline::kernels
