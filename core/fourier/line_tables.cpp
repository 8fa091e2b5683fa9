#include "core/fourier/line_tables.hpp"

namespace phaseline {
namespace {

kernels::LineLayout rung_for(int needed) {
  return *std::ranges::lower_bound(kernels::ladder, needed, {}, &kernels::LineLayout::length);
}

}  // namespace

int LineTables::length_for(int needed) {
  const int parts = kernels::divide_up(needed, kernels::longest_part);
  return parts * rung_for(kernels::divide_up(needed, parts)).length();
}

LineTables::LineTables(Backend& backend, int needed)
    : parts_(kernels::divide_up(needed, kernels::longest_part)),
      layout_(rung_for(kernels::divide_up(needed, parts_))),
      twiddles_(backend, layout_) {
  // Only the longest does not fit every GPU, and its half is on the ladder.
  if (kernels::bytes_of_part(layout_) > backend.line_bytes()) {
    parts_ *= 2;
    layout_ = rung_for(layout_.length() / 2);
    twiddles_ = TwiddleTable(backend, layout_);
  }
  std::vector<std::complex<double>> roots;
  for (int part = 0; part < parts_; ++part) {
    for (int n = 0; n < length(); ++n)
      roots.push_back(std::polar(1.0, -2 * kernels::pi * part * n / length()));
  }
  roots_ = upload_factors(backend, roots, Precision::float32);
}

}  // namespace phaseline
