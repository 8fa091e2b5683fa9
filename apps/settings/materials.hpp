#pragma once

#include "apps/settings/field.hpp"
#include "physics/materials/material.hpp"

namespace phaseline::app {

/// The material that `reference` names, among `definitions` (an experiment's `materials`) or the built-in
/// ones, or that it defines in place.
Material read_material(const Field& reference, const Field& definitions, std::optional<Density> density = {});

/// Checks every definition, used or not, and adds the tables among them to `files`.
void check_materials(const Field& definitions, std::vector<Path>& files);

}  // namespace phaseline::app
