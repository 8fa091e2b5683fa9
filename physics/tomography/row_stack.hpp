#pragma once

#include "core/backend.hpp"
#include "physics/tomography/spectra.hpp"

namespace phaseline {

/// Float images of one size on a back end, as kernels::Planes. Rows may be read up to their pitch.
class RowStack {
 public:
  RowStack() = default;
  RowStack(Backend& backend, Extent extent, int planes)
      : storage_(backend.allocate({pitch_for(extent.width), extent.height}, PixelType::float32, planes)),
        width_(extent.width) {}

  static int pitch_for(int width) {
    constexpr int gap = kernels::Planes<float>::gap;
    return kernels::round_up(width, 2 * gap) + gap;
  }
  static std::size_t bytes_for(Extent extent, int planes) {
    return Image::bytes_for({pitch_for(extent.width), extent.height}, PixelType::float32, planes);
  }

  [[nodiscard]] Extent extent() const { return {width_, storage_.height()}; }
  [[nodiscard]] int planes() const { return storage_.frames(); }
  [[nodiscard]] const Image& storage() const { return storage_; }
  /// From that row of that plane on.
  template <class T = float>
  [[nodiscard]] kernels::Planes<T> from(int row = 0, int plane = 0) const {
    return {storage_.data<float>() + storage_.extent().index(0, row, plane), storage_.width(),
            storage_.extent().area()};
  }

 private:
  Image storage_;
  int width_ = 0;
};

}  // namespace phaseline
