// Beam hardening, in one material alone or within a host.
#pragma once

#include "core/backend.hpp"
#include "physics/retrieval/retrieval.hpp"

namespace phaseline {

/// For kernels::Linearise.
struct HardeningTable {
  /// A row for each of several thicknesses of the host, or just one.
  Image table;
  /// Where each pixel of the window lies among those rows; empty if there is one.
  Image rows = {};
};

HardeningTable tabulate_hardening(Backend& backend, const Retrieval& retrieval, Region window);

// The rest need a host.

/// The mean thickness that a part of the sample lies in, which the empty beam beside it does not lower.
double typical_thickness_um(const Image& total_thickness_um);
/// The material's constants less the host's, as means over the spectrum behind the typical thickness.
OpticalConstants excess_over_host(const Retrieval& retrieval);
/// True if it absorbs more than the host at every energy that gets through, or less at every one.
bool has_one_sign_of_contrast(const Retrieval& retrieval);
/// One over what the host alone would transmit, for each pixel of its thickness.
std::vector<double> inverse_host_transmission(const Retrieval& retrieval);

}  // namespace phaseline
