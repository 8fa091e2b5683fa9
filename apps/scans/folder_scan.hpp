// A scan that lies in a folder as a facility or a scanner left it. docs/files.md lists the layouts.
#pragma once

#include "core/io/stack.hpp"

namespace phaseline::app {

/// What a layout has to go on.
struct ScanFolder {
  io::Path path;
  /// In natural order.
  std::vector<io::Path> images;
  /// The files that may describe the scan; just the one, if it was named.
  std::vector<io::Path> texts;
  /// Those that were given as flats or darks.
  std::set<io::Path> references;
};

/// Which files are what.
struct FolderScan {
  /// Stands for the end of the scan.
  static constexpr double after_last = 1e18;

  struct Flats {
    std::vector<io::Path> files;
    /// As a projection number.
    double position = 0;
  };

  /// For people: "TOMCAT".
  std::string layout;
  std::vector<io::Path> projections;
  std::vector<Flats> flats = {};
  std::vector<io::Path> darks = {};
  /// For the flats, if they have their own.
  std::vector<io::Path> flat_darks = {};
  /// The counts of the empty beam, where the scanner has applied the flats.
  std::optional<double> white_level = {};
  io::Acquisition acquisition = {};
  /// The files that say so.
  std::vector<io::Path> logs = {};
  std::vector<std::string> findings = {};
  std::vector<std::string> notes = {};
};

/// The values of --layout.
std::vector<std::string> layout_names();

/// `name` is a folder or its description file, and `layout` may be empty. Nothing for a plain stack; throws
/// InputError if there are two readings.
std::optional<FolderScan> recognise_scan(const io::Path& name, const std::string& layout,
                                         const std::set<io::Path>& references);

/// For a message about a folder that has no one reading.
inline constexpr std::string_view by_hand =
    "; name the projections by a quoted pattern, with --flats and --darks, or read all files as one stack "
    "with --layout plain";

/// The layouts. Each gives nothing for a folder that is not of its kind.
namespace layouts {
std::optional<FolderScan> tomcat(const ScanFolder& folder);
std::optional<FolderScan> esrf(const ScanFolder& folder);
std::optional<FolderScan> nikon(const ScanFolder& folder);
std::optional<FolderScan> skyscan(const ScanFolder& folder);
/// Flats and darks by the words in the names of files or subfolders.
std::optional<FolderScan> words(const ScanFolder& folder);
}  // namespace layouts

/// ESRF's darkend holds the sum of several darks. For any other file, 1.
int darks_summed_in(const io::Path& file);

}  // namespace phaseline::app
