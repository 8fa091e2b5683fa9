#include "core/fourier/line_tables.hpp"

namespace phaseline {

LineTables::LineTables(Backend& backend, int needed)
    : parts_(kernels::divide_up(needed, kernels::longest_part)),
      layout_(*std::ranges::lower_bound(kernels::ladder, kernels::divide_up(needed, parts_), {},
                                        &kernels::LineLayout::length)),
      twiddles_(backend, layout_) {
  std::vector<std::complex<double>> roots;
  for (int part = 0; part < parts_; ++part) {
    for (int n = 0; n < length(); ++n)
      roots.push_back(std::polar(1.0, -2 * kernels::pi * part * n / length()));
  }
  roots_ = upload_factors(backend, roots, Precision::float32);
}

}  // namespace phaseline
