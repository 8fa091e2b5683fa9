#pragma once

#include <nlohmann/json_fwd.hpp>

namespace phaseline::app {

/// The JSON Schema of an experiment file, from its option tables.
nlohmann::ordered_json experiment_schema();

}  // namespace phaseline::app
