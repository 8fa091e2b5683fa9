// What the readers of the layouts share. docs/files.md lists what each takes.
#pragma once

#include "core/io/hdf5.hpp"
#include "core/io/hdf5/array.hpp"

namespace phaseline::io::hdf5 {

using Names = std::initializer_list<const char*>;

class ScanReader {
 public:
  ScanReader(const Path& path, Hdf5Paths given) : file(path), paths(std::move(given)) {}

  /// The group that the user named, or else all at the top of the file.
  [[nodiscard]] std::vector<std::string> entries() const;
  /// The first of the names below `group` that the file has, or empty.
  [[nodiscard]] std::string first_of(const std::string& group, Names names) const;
  [[nodiscard]] std::string units_of(const std::string& path) const;
  /// Empty unless the first of those datasets that there is begins with a finite number.
  [[nodiscard]] std::optional<double> number(const std::string& group, Names names) const;
  /// The first usable value among the names. A unit is never guessed.
  template <class Quantity>
  std::optional<Quantity> quantity(const std::string& group, Names names);
  std::optional<Lengths> pixel_size(const std::string& group, Names x_names, Names y_names);

  SharedSource frames(const std::string& path, RowAxis unless_stated = RowAxis::projections) {
    return open_frames(file, path, result.notes, unless_stated);
  }

  /// The datasets of a scan whose frames all lie in one. Each but `data` may be empty.
  struct Series {
    std::string data;
    std::string keys = {};
    std::string angles = {};
    std::string exposures = {};
    std::string monitor = {};
  };
  /// The paths that the user gave win over these.
  void read_series(const Series& series);
  /// `places` are those of the projections among the stored frames; empty if all are projections.
  void read_angles(const std::string& own_path, const std::vector<int>& places = {});

  Reader file;
  Hdf5Paths paths;
  Recording result;

 private:
  [[nodiscard]] std::vector<double> for_each_frame(const std::string& path);
  void read_labels(const Series& series);
  std::vector<int> sort_frames(const std::string& key_path);

  /// More than are stored, if the scan was cut short.
  std::size_t planned_frames_ = 0;
};

// Each is false if the file is not of its kind.

bool read_nxtomo(ScanReader& scan);
/// NeXus as Diamond's GDA writes it: a detector with an image_key, and no NXtomo.
bool read_keyed_detector(ScanReader& scan);
/// A master file of DECTRIS.
bool read_eiger(ScanReader& scan);
bool read_dxchange(ScanReader& scan);
/// ALS 8.3.2: a dataset for each frame.
bool read_als(ScanReader& scan);
/// NSLS-II's FXI.
bool read_fxi(ScanReader& scan);

}  // namespace phaseline::io::hdf5
