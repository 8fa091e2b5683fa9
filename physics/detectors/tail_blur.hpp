// Blurs that reach so far, and are so smooth, that they act on whole frames of pixels.
#pragma once

#include "core/fourier/fourier_filter.hpp"
#include "physics/detectors/detector.hpp"

namespace phaseline {

/// A linear filter for frames of that size, with no response yet. Beyond its edges a frame stays level.
FilterSpec wide_blur_spec(Extent frame, bool is_periodic, Precision precision);

/// (2πf · length)² on the grid of such a filter, for lengths in pixels.
FrequencySum squared_frequencies(Extent grid, double length_x_px, double length_y_px);

class TailBlur {
 public:
  /// For a detector with a tail, and frames of `extent`.
  TailBlur(Backend& queue, const Detector& detector, Extent extent, bool is_periodic, Precision precision);

  /// In place.
  void run(const Image& frame);

 private:
  Backend* queue_;
  double share_;
  std::unique_ptr<FourierFilter> filter_;
  DeviceTally tally_;
  Image spread_;
};

}  // namespace phaseline
