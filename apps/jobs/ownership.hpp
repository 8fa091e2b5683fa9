// Tells what phaseline wrote from what a user keeps under the same names. The files themselves say so, and no
// list that could outlive them.
#pragma once

#include <functional>

#include "core/io/file.hpp"

namespace phaseline::app {

/// True if replacing the file loses nothing of a user's: it is empty or bears phaseline's mark, or it is a
/// text without one, such as results.csv, beside the marked files that it was written with.
bool is_replaceable(const io::Path& file);

/// Throws InputError if `file` exists and is not replaceable.
void require_replaceable(const io::Path& file);

/// Says whether an output may have an entry at that path within its folder.
using Claim = std::function<bool(const io::Path& entry)>;

/// The entries of `folder` that are claimed, in order.
std::vector<io::Path> claimed_entries(const io::Path& folder, const Claim& claims);

/// Throws InputError, listing them, if those entries are or hold anything but an earlier output.
void require_earlier_output(const std::vector<io::Path>& entries, const Claim& claims);

/// For a message: "flats/, preview.png".
std::string list_entries(const std::vector<io::Path>& entries);

}  // namespace phaseline::app
