#pragma once

#include "apps/common/field.hpp"
#include "physics/material.hpp"

namespace phaseline::app {

/// The material that `reference` names, among `definitions` (an experiment's `materials`) or the built-in ones, or
/// that it defines in place.
Material read_material(const Field& reference, const Field& definitions, std::optional<Density> density = {});

}  // namespace phaseline::app
