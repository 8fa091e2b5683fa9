#pragma once

#include "core/image.hpp"

namespace phaseline::app {

/// A row of weights on each line, such as "1 2 1", "1/9, 1/9, 1/9", "[0, -1, 0]," or "0,25;0,5;0,25". Text
/// after a '#' is a comment. `name` starts the messages.
Image parse_kernel(const std::string& bytes, const std::string& name);

}  // namespace phaseline::app
