// Safe use of the HDF5 library.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "core/io/file.hpp"

namespace phaseline::io::hdf5 {

/// Held around every call: most builds of the library are not thread-safe. It also stops it from printing.
std::unique_lock<std::recursive_mutex> lock();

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

/// An HDF5 file open for reading. Its errors name the file, and the link or filter that is missing.
class Reader {
 public:
  explicit Reader(Path path);

  /// "file.h5:/path"
  [[nodiscard]] std::string name_of(const std::string& path) const { return path_.string() + ":" + path; }
  /// True for a link that dangles too, so that opening it says what is missing.
  [[nodiscard]] bool has_link(const std::string& path) const;
  [[nodiscard]] bool is_group(const std::string& path) const { return kind_of(path) == H5I_GROUP; }
  [[nodiscard]] bool is_dataset(const std::string& path) const { return kind_of(path) == H5I_DATASET; }
  /// Full paths.
  [[nodiscard]] std::vector<std::string> children(const std::string& group) const;
  /// The datasets that could be frames, to a limited depth and number.
  [[nodiscard]] std::vector<std::string> find_stacks() const;

  /// Empty unless the dataset, or its attribute, is text.
  [[nodiscard]] std::string text(const std::string& path, const char* attribute = nullptr) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& path) const;
  /// A dataset of one to three dimensions.
  [[nodiscard]] SharedSource frames(const std::string& path) const;

 private:
  [[nodiscard]] Handle open_dataset(const std::string& path) const;
  [[nodiscard]] std::string explain_missing(const std::string& path) const;
  [[nodiscard]] H5I_type_t kind_of(const std::string& path) const;

  Path path_;
  Handle file_;
};

}  // namespace phaseline::io::hdf5
