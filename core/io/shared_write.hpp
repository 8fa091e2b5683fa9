// Many threads writing frames into one file.
#pragma once

#include "core/io/file.hpp"

namespace phaseline::io {

/// As File::write_at, into a file that has its full size. In a memory-backed folder, writes to one file take
/// turns at its inode and faults at its page index, so there it copies through huge pages, which take 512
/// times fewer turns.
void write_shared(const File& file, std::uint64_t offset, std::span<const char> bytes);

}  // namespace phaseline::io
