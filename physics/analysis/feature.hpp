// How well one body shows against another. docs/validation.md defines each measure.
#pragma once

#include "physics/analysis/pixel_maps.hpp"

namespace phaseline {

class FeatureMeter {
 public:
  /// How much of each body a pixel holds, in any unit. `may_overlap` is for a projection, in which the
  /// feature's whole shadow is its own. Throws InputError if either body does not show.
  FeatureMeter(const PixelMap& feature, const PixelMap& against, bool may_overlap);

  /// A part of the frame that holds the feature and its surroundings.
  [[nodiscard]] Region region() const { return region_; }
  /// Of the whole frame.
  [[nodiscard]] Offset centre() const { return centre_; }
  /// The diameter of the largest circle within the feature.
  [[nodiscard]] double width_px() const { return 2 * radius_px_; }
  /// Within region(): the pixels of both.
  [[nodiscard]] const PixelMask& pixels() const { return both_; }

  /// These take region() of an image with no noise. The mean of the feature's core less that of its
  /// surroundings':
  [[nodiscard]] double contrast(const PixelMap& image) const;
  /// The FWHM of the Gaussian that makes the true feature most like the image.
  [[nodiscard]] double edge_width_px(const PixelMap& image) const;

 private:
  Region region_;
  Offset centre_;
  double radius_px_;
  PixelMask core_;
  PixelMask around_;
  PixelMask both_;
  /// Some of those pixels, and for each of a series of blurs the true feature there, with a mean of 0 and a
  /// norm of 1.
  std::vector<Eigen::Index> probes_;
  std::vector<Eigen::VectorXd> blurred_;
};

}  // namespace phaseline
