// How many samples a pixel gets along each axis.
#pragma once

#include "physics/simulation/beam.hpp"

namespace phaseline {

/// The samples that a row and a column of the whole detector take at some supersampling, and their margins.
struct FieldSize {
  double width;
  double height;
  double widest_margin;
};

/// What the experiment states, and otherwise from its rims, edges and gratings. Throws InputError if that
/// leaves a grating aliased.
Extent choose_supersampling(const Experiment& experiment, Energy energy,
                            const std::function<FieldSize(Extent supersampling)>& size_at);

/// Names the finest structure along each axis, if the grid does not resolve it.
std::vector<std::string> advice_on_resolution(const Experiment& experiment, Extent supersampling);

/// "4", or "200 x 4" if the axes differ.
std::string supersampling_text(Extent supersampling);

}  // namespace phaseline
