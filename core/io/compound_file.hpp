// OLE compound files, as [MS-CFB] lays them out.
#pragma once

#include "core/io/file.hpp"

namespace phaseline::io {

/// True if the links of its directory reach an entry twice. libgsf 1.14.55 follows those until memory runs
/// out. Any other damage is left for that library to find.
bool has_circular_directory(const Path& path);

}  // namespace phaseline::io
