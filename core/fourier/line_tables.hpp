#pragma once

#include "core/fourier/fused_tables.hpp"
#include "core/fourier/line_kernel.hpp"

namespace phaseline {

/// The tables of a LinePlan, for the shortest fast length of at least `needed`. It is the same on any device.
class LineTables {
 public:
  LineTables(Backend& backend, int needed);

  static int length_for(int needed);
  [[nodiscard]] int length() const { return parts_ * layout_.length(); }
  [[nodiscard]] kernels::LinePlan plan() const {
    return {layout_, parts_, twiddles_.get(), roots_.data<kernels::Complex<float>>()};
  }

 private:
  int parts_;
  kernels::LineLayout layout_;
  TwiddleTable twiddles_;
  Image roots_;
};

/// How many real images a point of that back end's line kernels holds.
inline int reals_per_point(const Backend& backend) {
  return backend.memory() == Memory::device ? kernels::reals_in<kernels::Pair>
                                            : kernels::reals_in<kernels::Floats>;
}

}  // namespace phaseline
