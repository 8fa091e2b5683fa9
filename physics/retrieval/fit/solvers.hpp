// The two ways in which the method `nonlinear` fits its model.
#pragma once

#include "physics/retrieval/method.hpp"

namespace phaseline {

/// Paganin's result, refined on a fine grid, and kept as it was if that goes astray.
PreparedMethod prepare_near_field_fit(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid);
std::size_t near_field_fit_bytes(const Retrieval& retrieval, Extent frame);

/// From a linear result, through ever finer grids, to convergence.
PreparedMethod prepare_holographic_fit(Backend& backend, const Retrieval& retrieval, const FilterSpec& grid);
std::size_t holographic_fit_bytes(const Retrieval& retrieval, Extent frame);

}  // namespace phaseline
