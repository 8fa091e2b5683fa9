// The filters that a dataset's chunks have been through.
#pragma once

#include "core/io/codecs.hpp"
#include "core/io/hdf5/library.hpp"

namespace phaseline::io::hdf5 {

class Filters {
 public:
  /// Throws InputError, starting with `name`, if the library has to undo them and lacks a plugin.
  Filters(const Handle& properties, bool is_plain_type, const std::string& name);

  [[nodiscard]] bool empty() const { return filters_.empty(); }
  [[nodiscard]] bool need_library() const { return need_library_; }
  /// `skipped` has a bit for each filter that this chunk has not been through. Only `wanted`, a part of
  /// `chunk`, is sure to be filled.
  void undo(Packed stored, unsigned skipped, Unpacked chunk, Unpacked wanted) const;

 private:
  struct Filter {
    H5Z_filter_t id;
    std::vector<unsigned> values;
  };

  static void undo_one(const Filter& filter, Packed in, Unpacked out, Unpacked wanted);

  std::vector<Filter> filters_;
  bool need_library_;
};

}  // namespace phaseline::io::hdf5
