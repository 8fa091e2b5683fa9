#pragma once

#include "apps/settings/options.hpp"
#include "physics/sources/source.hpp"

namespace phaseline::app {

/// A name among the document's `materials` or the built-in ones, or a definition in place. A `density`
/// replaces its own.
Type<Material> material(std::optional<Density> density = {});

/// The section `materials`. It checks every definition, used or not.
Option material_definitions();

/// The rows of {material: Al, thickness: 1 mm}.
Options absorber_options(Absorber& absorber);
/// An absorber to read into.
Absorber no_absorber();

}  // namespace phaseline::app
