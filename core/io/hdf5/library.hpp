// Safe use of the HDF5 library.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "core/io/file.hpp"

namespace phaseline::io::hdf5 {

/// Held around every call: most builds of the library are not thread-safe. It also stops it from printing.
std::unique_lock<std::recursive_mutex> lock();

hid_t native_type(PixelType type);

/// The root cause of the last failure, in one line.
std::string last_error();

/// Owns an identifier of any kind. It is not valid if the call that made it failed.
class Handle {
 public:
  Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ < 0) return;
    const auto held = lock();
    H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  [[nodiscard]] bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

/// fetch(arguments..., buffer, size) is one of the library's functions that return a name's length.
std::string fetch_name(const auto& fetch, auto... arguments) {
  std::vector<char> name(std::max<ssize_t>(fetch(arguments..., nullptr, 0), 0) + 1);
  fetch(arguments..., name.data(), name.size());
  return name.data();
}

}  // namespace phaseline::io::hdf5
