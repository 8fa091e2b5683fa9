// Spectra and optical constants from text tables.
#pragma once

#include "apps/settings/options.hpp"
#include "physics/sources/spectrum.hpp"

namespace phaseline::app {

/// `settings` may hold `energy_unit` and `weights`; what they leave open comes from the file's header, and is
/// written back.
Spectrum read_spectrum(const Field& file, const Field& settings);

/// The rows of those two keys.
Options spectrum_layout_options();
/// The name of a file, or {file, energy_unit, weights}.
Type<Spectrum> spectrum_file();

/// Columns of energy, δ and β, as CXRO writes them.
Material read_material_table(const Field& file, const Field& settings);

}  // namespace phaseline::app
