// Spectra and optical constants from text tables.
#pragma once

#include "apps/settings/field.hpp"
#include "physics/sources/spectrum.hpp"

namespace phaseline::app {

/// `settings` may hold `energy_unit` and `weights`; what they leave open comes from the file's header, and is
/// written back.
Spectrum read_spectrum(const Field& file, const Field& settings);

/// Columns of energy, δ and β, as CXRO writes them.
Material read_material_table(const Field& file, const Field& settings);

}  // namespace phaseline::app
