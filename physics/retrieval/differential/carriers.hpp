#pragma once

#include <array>

#include "core/image.hpp"

namespace phaseline {

/// The strongest frequency of a grid's image on the host, in cycles a pixel, and any about square to it. Each
/// is positive along the axis that it is nearer to, and the one nearer to x comes first. Throws InputError if
/// the image has no grid.
std::vector<std::array<double, 2>> find_carriers(const Image& frame);

}  // namespace phaseline
