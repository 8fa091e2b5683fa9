#pragma once

namespace phaseline::kernels {

/// One term of a sparse matrix. It is as large as a complex number, so a complex Image can hold a table.
template <class Real>
struct alignas(2 * sizeof(Real)) Tap {
  int input;
  Real weight;
};

}  // namespace phaseline::kernels
