// Previews of frames that may have colour.
#pragma once

#include "core/filters/branches.hpp"
#include "core/io/metadata.hpp"

namespace phaseline::app {

/// As io::draw_preview; colour is shown as the mean of red, green and blue.
Image preview_of(const Picture& picture, const io::Description& description);

/// The input, and beside it each result under its name.
Image comparison_of(const Picture& input, const std::vector<Picture>& results,
                    const std::vector<std::string>& names);

}  // namespace phaseline::app
