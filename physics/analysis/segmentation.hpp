// Tells the objects in a radiograph from the empty beam, or from whatever smooth level they stand on.
#pragma once

#include <optional>

#include "physics/analysis/pixel_maps.hpp"

namespace phaseline {

class Segmentation {
 public:
  explicit Segmentation(PixelMap transmission);

  /// Finds the objects for that decay length of Paganin's filter, and fits the level to what is more than
  /// `margin_px` from them. False if there are no objects, or too little beside them.
  bool update(double decay_px, double margin_px);
  /// These pixels stay objects, but no longer hide fainter ones.
  void set_aside(const std::vector<Eigen::Index>& pixels);

  /// The frame divided by the median of each column, if most of its contrast is that of an upright tube.
  [[nodiscard]] std::optional<Segmentation> inside_container() const;

  [[nodiscard]] const PixelMap& transmission() const { return transmission_; }
  /// From each pixel to the nearest object.
  [[nodiscard]] const PixelMap& distance() const { return distance_; }
  [[nodiscard]] const PixelMask& aside() const { return aside_; }
  /// Of the white noise that has as much power at low frequencies, as a share of the level.
  [[nodiscard]] double noise() const { return noise_; }
  /// The standard deviation of what is smooth in the empty beam, such as the flats leave.
  [[nodiscard]] double blotches() const { return std::hypot(blotches_, stripes_left_); }
  /// 1 for objects that are darker than the level, and -1 for brighter ones, such as bubbles.
  [[nodiscard]] double sign() const { return sign_; }

 private:
  [[nodiscard]] PixelMask find_objects(double decay_px) const;
  void level_rows_by(const PixelMask& empty);

  PixelMap transmission_;
  PixelMap level_;
  PixelMap distance_;
  PixelMask aside_;
  double white_noise_;
  double noise_;
  double blotches_ = 0;
  double sign_ = 1;
  /// True if each column has a level of its own.
  bool has_container_ = false;
  /// The standard deviation of stripes along the rows, and of what stays of them where objects fill a row.
  double stripes_ = 0;
  double stripes_left_ = 0;
};

/// Fewer pixels of empty beam than this fix no level.
inline constexpr int fewest_level_pixels = 50;

}  // namespace phaseline
