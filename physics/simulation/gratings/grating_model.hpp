// Whether gratings are resolved, or summed as diffraction orders.
#pragma once

#include "physics/simulation/experiment.hpp"

namespace phaseline {

/// That of the numerics, if they name one. Otherwise orders if the pixels are too coarse to show the sample's
/// own fringes, and the scan steps, the sample scatters or the wave would take very long. Throws InputError
/// if the model cannot represent the experiment.
GratingModel choose_grating_model(const Experiment& experiment);

/// What the grid has to carry: for an experiment whose numerics name the orders, all but its gratings and
/// windows; otherwise all of it.
Experiment resolved_part(Experiment experiment);

/// Says so where a model of the gratings, or of a microstructure, does not hold.
std::vector<std::string> advice_on_models(const Experiment& experiment);

}  // namespace phaseline
