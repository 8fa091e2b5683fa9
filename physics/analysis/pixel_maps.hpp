// Arithmetic on small images on the host, for the estimators that reason about regions.
#pragma once

#include <Eigen/Core>
#include <functional>

#include "core/image.hpp"

namespace phaseline {

/// Both are indexed (column, row), and lie in memory as an Image does.
using PixelMap = Eigen::ArrayXXd;
using PixelMask = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// Of one frame on the host.
PixelMap to_map(const Image& frame);
Image to_image(const PixelMap& map);

template <class Array>
Extent extent_of(const Array& array) {
  return {static_cast<int>(array.rows()), static_cast<int>(array.cols())};
}

template <class Array>
Array part_of(const Array& array, Region region) {
  return array.block(region.origin.x, region.origin.y, region.extent.width, region.extent.height);
}

/// NaN for an empty mask.
inline double mean_within(const PixelMap& map, const PixelMask& mask) {
  return mask.select(map, 0).sum() / static_cast<double>(mask.count());
}

double quantile_of(const PixelMap& map, double share);

/// Mirrored at its borders: after a Gaussian, and after Paganin's filter with that decay length.
PixelMap blurred(const PixelMap& map, double sigma_px);
PixelMap low_passed(const PixelMap& map, double decay_px);

/// Central differences along the columns or the rows, which are zero at the border.
PixelMap slope_along_x(const PixelMap& map);
PixelMap slope_along_y(const PixelMap& map);

/// From each pixel to the nearest of the mask, to within 8%. Infinite if that is empty.
PixelMap distance_to(const PixelMask& mask);

/// The pixels that share a side with that one, by their place in memory.
void for_each_neighbour(Extent extent, Eigen::Index pixel,
                        const std::function<void(Eigen::Index neighbour, bool is_vertical)>& visit);

/// The pixels of each connected part of the mask, by their place in memory.
std::vector<std::vector<Eigen::Index>> connected_parts(const PixelMask& mask);

/// The mask must not be empty.
Region bounds_of(const PixelMask& mask);

}  // namespace phaseline
