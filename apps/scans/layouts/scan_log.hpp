// What the layouts share in which a text file describes the scan.
#pragma once

#include <map>

#include "apps/scans/folder_scan.hpp"
#include "core/io/key_values.hpp"

namespace phaseline::app {

struct ScanLog {
  io::Path file;
  io::KeyValues values;
};

using NumberedFiles = std::map<std::int64_t, io::Path>;

/// The one text of the folder with that extension and key.
std::optional<ScanLog> find_log(const ScanFolder& folder, std::string_view extension, char separator,
                                const std::string& key);

/// The images whose names are `prefix` and then only digits, by that number.
NumberedFiles numbered_after(const std::string& prefix, const std::vector<io::Path>& images);

std::vector<io::Path> files_from(const NumberedFiles& files, std::int64_t first, std::int64_t count);

/// Takes the projections numbered from `first` on, each with its own of the planned `angles`, which may be
/// empty. So a file that is missing shifts no angle.
void take_projections(FolderScan& scan, const NumberedFiles& files, std::int64_t first, int count,
                      const std::vector<double>& angles);

std::optional<Lengths> square_pixel(std::optional<Length> side);

/// Both are measured from the source.
void take_cone(FolderScan& scan, std::optional<Length> sample, std::optional<Length> detector);

void note_tube(FolderScan& scan, std::optional<double> kilovolts);

}  // namespace phaseline::app
