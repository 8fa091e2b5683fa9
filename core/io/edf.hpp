// The ESRF data format: for each frame, a text header in braces and then the pixels.
#pragma once

#include "core/io/key_values.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::io {

/// That of the first frame.
KeyValues read_edf_header(const Path& path);
/// The position of a motor or the reading of a counter, where `kind` is "motor" or "counter".
std::optional<double> edf_reading(const KeyValues& header, const std::string& kind,
                                  std::string_view mnemonic);

/// The file may be gzipped as a whole, or each frame compressed by zlib. Holds no file open between reads.
Recording open_edf(const Path& path);

}  // namespace phaseline::io
