#pragma once

#include "core/backend.hpp"
#include "core/frames.hpp"
#include "physics/correction/corrections.hpp"
#include "physics/correction/flat_components.hpp"

namespace phaseline {

/// The mean or median of each pixel over a stack, in double, without gaps and non-finite values; or NaN.
Image average_frames(const FrameSource& source, Average average, int threads);

/// Throws InputError unless flats or darks are grey, and have the extent of the `others` or one pixel for
/// all.
void require_reference(const FrameSource& source, Extent extent, std::string_view what,
                       std::string_view others);

/// A scan's flats, darks and mask, reduced to a calibration on the back end for each series of flats.
class FlatField {
 public:
  /// For frames that are corrected already.
  FlatField() = default;
  /// `extra_gain` multiplies each pixel's transmission; it may be empty.
  FlatField(Backend& backend, const Scan& scan, const Corrections& corrections, Precision precision,
            std::vector<double> extra_gain = {});

  /// True if the calibration changes from projection to projection.
  [[nodiscard]] bool varies() const { return positions_.size() > 1 || !flux_.empty(); }
  /// A frame of kernels::Calibration, or empty if there is nothing to correct. If it varies it may be made in
  /// `scratch`, a complex frame of its precision.
  [[nodiscard]] Image calibration(Backend& queue, int projection, const Image& scratch) const;
  /// Multiplies each pixel's transmission by a float32 frame on the back end, in which NaN marks a bad pixel.
  void amend(Backend& backend, const Image& gain, Precision precision);
  /// Null if none are fitted.
  [[nodiscard]] const FlatComponents* components() const { return components_.get(); }

 private:
  std::vector<double> positions_;
  std::vector<Image> calibrations_;
  std::vector<double> flux_;
  std::shared_ptr<const FlatComponents> components_;
};

}  // namespace phaseline
