#include "physics/detectors/tail_blur.hpp"

#include "core/fourier/lengths.hpp"
#include "core/operations.hpp"

namespace phaseline {

FilterSpec wide_blur_spec(Extent frame, bool is_periodic, Precision precision) {
  // Twice the frame keeps one side from seeing the other, however long the tail.
  const Extent grid =
      is_periodic ? frame : Extent{fast_length(2 * frame.width), fast_length(2 * frame.height)};
  return {.frame = frame,
          .padding = {grid, centred(frame, grid), is_periodic ? Border::periodic : Border::edge},
          .window = {{}, frame},
          .conversion = {kernels::Conversion::Kind::contrast},
          .precision = precision,
          .takes_contrast = true};
}

FrequencySum squared_frequencies(Extent grid, double length_x_px, double length_y_px) {
  const auto along = [](int size, double length) {
    std::vector<double> terms(size / 2 + 1);
    for (int k = 0; k < std::ssize(terms); ++k) terms[k] = std::pow(2 * kernels::pi * k / size * length, 2);
    return terms;
  };
  return {along(grid.width, length_x_px), along(grid.height, length_y_px)};
}

TailBlur::TailBlur(Backend& queue, const Detector& detector, Extent extent, bool is_periodic,
                   Precision precision)
    : queue_(&queue),
      share_(detector.psf_tail->share),
      tally_(queue),
      spread_(queue.allocate(extent, real_type(precision), 1)) {
  FilterSpec spec = wide_blur_spec(extent, is_periodic, precision);
  const Length length = detector.psf_tail->length;
  spec.response = Lorentzian{squared_frequencies(spec.padding.grid, in(length, detector.pixel_size.x),
                                                 in(length, detector.pixel_size.y))};
  spec.conversion.scale = share_;
  filter_ = prepare(queue, spec);
}

void TailBlur::run(const Image& frame) {
  filter_->run(frame, {}, spread_, tally_);
  paste(*queue_, frame, spread_, {.weight = 1 - share_, .add = true});
  queue_->copy(spread_, frame);
}

}  // namespace phaseline
