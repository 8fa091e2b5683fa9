// Sizes and rectangles, in pixels.
#pragma once

#include <cstdint>

namespace phaseline {

struct Extent {
  int width = 0;
  int height = 0;

  [[nodiscard]] constexpr std::int64_t area() const { return std::int64_t{width} * height; }
  /// Where a pixel lies in a stack of frames of this size.
  [[nodiscard]] constexpr std::int64_t index(int x, int y, int frame = 0) const {
    return (std::int64_t{frame} * height + y) * width + x;
  }
  [[nodiscard]] constexpr bool contains(int x, int y) const {
    return x >= 0 && y >= 0 && x < width && y < height;
  }
  [[nodiscard]] constexpr Extent transposed() const { return {height, width}; }
  friend constexpr bool operator==(Extent, Extent) = default;
};

struct Offset {
  int x = 0;
  int y = 0;

  friend constexpr bool operator==(Offset, Offset) = default;
};

struct Region {
  Offset origin;
  Extent extent;

  [[nodiscard]] constexpr bool lies_within(Extent frame) const {
    return origin.x >= 0 && origin.y >= 0 && extent.width > 0 && extent.height > 0 &&
           extent.width <= frame.width - origin.x && extent.height <= frame.height - origin.y;
  }
  friend constexpr bool operator==(Region, Region) = default;
};

/// The origin that centres `inner` in `outer`, with a spare pixel after it.
constexpr Offset centred(Extent inner, Extent outer) {
  return {(outer.width - inner.width) / 2, (outer.height - inner.height) / 2};
}

}  // namespace phaseline
