// The commands that only answer a question.
#pragma once

#include "apps/jobs/job.hpp"
#include "apps/settings/field.hpp"

namespace phaseline::app {

/// `settings` has the energy, and may have a density.
Summary describe_material(const std::string& name, Node settings);

/// The size, type and statistics of the values stored in an input, and what it says of their acquisition.
/// With a `reference` of the same size, also how far it is from that.
Summary describe_input(const std::string& name, const std::string& reference, const JobOptions& options);

/// The version, and the processors that it can use.
Summary describe_installation();

}  // namespace phaseline::app
