// The settings of the differential methods, and what an experiment's optics tell of them.
#pragma once

#include "apps/settings/retrieval_settings.hpp"

namespace phaseline::app {

/// The rows of those methods.
Options pattern_options(Retrieval& retrieval);

/// Fills in the method and the pattern of the defaults.
void outline_pattern(const Field& root, RetrievalDefaults& defaults);

/// Gives the pattern those of the experiment's values that the settings do not overrule.
void take_pattern_defaults(const PatternDefaults& known, const Field& settings, Retrieval& retrieval);

}  // namespace phaseline::app
