// What the readers of core/io/arrays.hpp share.
#pragma once

#include "core/io/arrays.hpp"
#include "core/io/stream.hpp"

namespace phaseline::io {

inline constexpr std::size_t largest_array_header = 1U << 20U;

/// From the axis that varies fastest.
using Sizes = std::vector<std::int64_t>;
using Spellings = std::initializer_list<std::pair<PixelType, std::string_view>>;

/// Between blanks or commas.
Sizes sizes_in(std::string_view text);
/// Each type has its spellings between bars.
PixelType type_spelt(const std::string& word, Spellings spellings, const Path& path);
/// `path` is the header's.
SharedSource array_frames(const Stream& start, Sizes sizes, PixelType type, bool is_big_endian,
                          const Path& path);
/// Unless a step is missing or not positive.
void set_spacing(Recording& recording, const std::vector<double>& steps, Length unit);

}  // namespace phaseline::io
