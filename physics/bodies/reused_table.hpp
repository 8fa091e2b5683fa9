#pragma once

#include "core/backend.hpp"

namespace phaseline {

/// A table that changes with every view. It keeps its memory, since allocating on a GPU stalls every stream.
class ReusedTable {
 public:
  template <class T>
  const T* fill(Backend& backend, std::vector<T>& values) {
    if (backend.memory() == Memory::host || values.empty()) return values.data();
    constexpr Extent item{sizeof(T), 1};
    const auto count = static_cast<int>(values.size());
    if (storage_.frames() < count) storage_ = backend.allocate(item, PixelType::uint8, count + count / 2);
    // A copy from pageable memory has read its source by the time it returns.
    backend.copy({std::shared_ptr<void>(std::shared_ptr<void>(), values.data()), Memory::host, item,
                  PixelType::uint8, count},
                 storage_.slice(0, count));
    return storage_.data<T>();
  }

 private:
  Image storage_;
};

}  // namespace phaseline
