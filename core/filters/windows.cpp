// The stages that visit every pixel of a window. They pad their input, so that no loop tests for a border.
#include "core/filters/stages.hpp"
#include "core/filters/window_kernels.hpp"

namespace phaseline::stages {
namespace {

Stage on_padded(const Site& site, Extent window, Offset centre, Border border, double value,
                const Stage& visit) {
  const Extent extent = site.in.extent;
  const Image padded =
      site.scratch({extent.width + window.width - 1, extent.height + window.height - 1}, site.in.channels);
  return [=](const Image& in, const Image& out) {
    reframe_into(*site.backend, in, padded, centre, border, value);
    visit(padded, out);
  };
}

}  // namespace

Stage prepare(const Site& site, const steps::VariableBlur& step) {
  const std::vector<double> values = to_doubles(step.widths);
  const int margin = static_cast<int>(std::ranges::max(values) * (step.disk ? 1 : 4)) + 2;
  return on_padded(
      site, {2 * margin + 1, 2 * margin + 1}, {margin, margin}, step.border, 0,
      site.launching<kernels::VariableBlur>(margin, site.table(values, site.in.extent), step.disk));
}

Stage prepare(const Site& site, const steps::Convolve& step) {
  const Extent window = step.kernel.extent();
  std::vector<double> values = to_doubles(step.kernel.frame(0));
  Offset centre{window.width / 2, window.height / 2};
  if (step.flip) {
    std::ranges::reverse(values);
    centre = {window.width - 1 - centre.x, window.height - 1 - centre.y};
  }
  return on_padded(site, window, centre, step.border, step.value,
                   site.launching<kernels::Correlate2d>(site.table(values, window)));
}

Stage prepare(const Site& site, const steps::Median& step) {
  return on_padded(site, step.size, {step.size.width / 2, step.size.height / 2}, step.border, step.value,
                   site.launching<kernels::Median>(step.size));
}

Stage prepare(const Site& site, const steps::MaxPool& step) {
  return site.launching<kernels::MaxPool>(step.size, step.stride);
}

}  // namespace phaseline::stages
