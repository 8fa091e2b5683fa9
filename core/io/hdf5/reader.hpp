// An HDF5 file open for reading. Its errors name the file, and the link that is missing.
#pragma once

#include <set>

#include "core/io/hdf5/library.hpp"

namespace phaseline::io::hdf5 {

class Reader {
 public:
  /// It takes no lock, and follows a file that is still being written.
  explicit Reader(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  /// "file.h5:/path"
  [[nodiscard]] std::string name_of(const std::string& path) const { return path_.string() + ":" + path; }
  /// Those that what was opened so far lies in, or is reached through. This one may be among them.
  [[nodiscard]] std::set<Path>& files() const { return files_; }
  /// True if a program has it open for writing.
  [[nodiscard]] bool is_being_written() const;

  /// True for a link that dangles too, so that opening it says what is missing.
  [[nodiscard]] bool has_link(const std::string& path) const;
  [[nodiscard]] bool is_group(const std::string& path) const { return kind_of(path) == H5I_GROUP; }
  [[nodiscard]] bool is_dataset(const std::string& path) const { return kind_of(path) == H5I_DATASET; }
  /// Full paths.
  [[nodiscard]] std::vector<std::string> children(const std::string& group) const;

  struct Stacks {
    std::vector<std::string> datasets;
    std::vector<std::string> dangling_links;
  };
  /// What could be frames, to a limited depth and number.
  [[nodiscard]] Stacks find_stacks() const;

  /// Empty unless the dataset, or its attribute, is text. A number in an attribute is given as text too.
  [[nodiscard]] std::string text(const std::string& path, const char* attribute = nullptr) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& path) const;
  /// The sizes of a dataset.
  [[nodiscard]] std::vector<hsize_t> shape(const std::string& path) const;
  [[nodiscard]] Handle open_dataset(const std::string& path) const;

 private:
  [[nodiscard]] Handle open(const std::string& path, hid_t (*open_as)(hid_t, const char*, hid_t)) const;
  [[nodiscard]] std::string explain_missing(const std::string& path) const;
  [[nodiscard]] H5I_type_t kind_of(const std::string& path) const;

  Path path_;
  Handle file_;
  bool has_swmr_writer_ = false;
  mutable std::set<Path> files_;
};

}  // namespace phaseline::io::hdf5
