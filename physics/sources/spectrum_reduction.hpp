#pragma once

#include <functional>

#include "physics/sources/spectrum.hpp"

namespace phaseline {

struct ReducedSpectrum {
  Spectrum lines;
  /// The largest error left in the weighted mean of any probe.
  double error = 0;
};

/// The quantities, each at most about 1, whose means over the spectrum must be kept, at one energy.
using Probes = std::function<std::vector<double>(Energy)>;

/// Replaces bands of lines by the two lines of their Gaussian quadrature, and splits the worst band until
/// every probe is within `tolerance`. A band across an absorption edge is far out, so it finds the edges.
ReducedSpectrum reduce_spectrum(Spectrum spectrum, const Probes& probes, double tolerance);

}  // namespace phaseline
