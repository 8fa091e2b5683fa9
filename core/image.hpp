#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/kernels/extent.hpp"
#include "core/kernels/pixel_type.hpp"

namespace phaseline {

enum class Memory { host, device };

/// A stack of frames, row after row without gaps, on the host or on a device.
/// Copies and slices share their pixels, as NumPy's views do; Backend::copy duplicates them.
class Image {
 public:
  Image() = default;
  /// Allocates uninitialised host memory.
  Image(Extent extent, PixelType type, int frames = 1);
  /// Takes a share in pixels that exist already.
  Image(std::shared_ptr<void> pixels, Memory memory, Extent extent, PixelType type, int frames);

  /// A host image with a copy of `values`, which hold a whole number of frames.
  template <class T>
  static Image from(const std::vector<T>& values, Extent extent) {
    Image image(extent, pixel_type_of<T>(), frames_in(values.size(), extent));
    std::ranges::copy(values, image.data<T>());
    return image;
  }

  /// The number of bytes that such an image takes. Throws InputError if its size is not positive.
  static std::size_t bytes_for(Extent extent, PixelType type, int frames);

  [[nodiscard]] bool empty() const { return frames_ == 0; }
  [[nodiscard]] Extent extent() const { return extent_; }
  [[nodiscard]] int width() const { return extent_.width; }
  [[nodiscard]] int height() const { return extent_.height; }
  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] PixelType type() const { return type_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(extent_.area()) * frames_; }
  [[nodiscard]] std::size_t bytes() const { return size() * size_of(type_); }

  [[nodiscard]] Image slice(int first, int count) const;
  [[nodiscard]] Image frame(int index) const { return slice(index, 1); }
  /// The same pixels, taken for frames of another size.
  [[nodiscard]] Image reshaped(Extent extent) const {
    return {pixels_, memory_, extent, type_, frames_in(size(), extent)};
  }

  /// The first pixel, wherever it lives, taken for a T. Null for an empty image.
  template <class T = void>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(pixels_.get());
  }

  /// Likewise, the first pixel of a row.
  template <class T>
  [[nodiscard]] T* row(int y) const {
    return empty() ? nullptr : data<T>() + extent_.index(0, y);
  }

  /// All pixels of a host image. Throws InputError unless they are of type T.
  template <class T>
  [[nodiscard]] std::span<T> pixels() const {
    require(Memory::host, extent_, pixel_type_of<T>());
    return {data<T>(), size()};
  }

  /// Throws InputError unless the image is as described.
  void require(Memory memory, Extent extent, PixelType type) const;

 private:
  static int frames_in(std::size_t pixels, Extent extent);

  std::shared_ptr<void> pixels_;
  Memory memory_ = Memory::host;
  Extent extent_;
  PixelType type_ = PixelType::float32;
  int frames_ = 0;
};

/// The values of a real host image of any type.
std::vector<double> to_doubles(const Image& image);

/// From a thousand pixels spread over each frame of a host image, which an overflow does not escape once a
/// transform has spread it.
bool looks_finite(const Image& image);

/// A real host image of the given precision.
Image from_doubles(const std::vector<double>& values, Extent extent, Precision precision);

/// "2560 x 2160"
std::string to_text(Extent extent);
/// "64 x 32 at 10, 20"
std::string to_text(Region region);

/// Host memory that can be had without swapping, within the limit of the process's control group.
std::size_t available_host_bytes();

}  // namespace phaseline
