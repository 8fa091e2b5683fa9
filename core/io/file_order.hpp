// The order of files, from the numbers in their names.
#pragma once

#include "core/io/file.hpp"

namespace phaseline::io {

/// By their running number, or by the one number in which they differ, which may have a sign and decimals.
/// Otherwise in natural order.
void sort_files(std::vector<Path>& files);
/// True if the names differ only in their running or last number.
bool is_one_series(const std::vector<Path>& files);
/// Of gaps in the numbers of sorted files, and of names that belong to different series. `name` starts each.
std::vector<std::string> notes_on_numbering(const std::vector<Path>& files, const std::string& name);
/// Empty unless each name has a number before "deg".
std::vector<double> angles_in_names(const std::vector<Path>& files);

}  // namespace phaseline::io
