#pragma once

#include <functional>

#include "physics/materials/material.hpp"

namespace phaseline {

/// The photons of a beam at one energy, in any unit that the lines of a spectrum share.
struct Line {
  Energy energy;
  double photons = 1;
};

using Spectrum = std::vector<Line>;

double total_photons(const Spectrum& spectrum);
Energy mean_energy(const Spectrum& spectrum);

/// In Gy, for lines in photons/m²: Σ N E μₑₙ/ρ of dry air.
double air_kerma(const Spectrum& spectrum);
/// The thickness of a material that halves the air kerma.
Length half_value_layer(const Spectrum& spectrum, const Material& material);

/// One line's share of the photons, and how fast a material attenuates it relative to the whole beam.
struct Attenuated {
  double share;
  double relative_mu;
  /// Likewise its energy and its δ, for a method that propagates each line.
  double relative_energy = 1;
  double relative_delta = 1;
};

/// A polychromatic beam in one material, reduced to what a monochromatic method needs.
struct EffectiveBeam {
  Energy energy;
  /// δ and μ are the means over the photons, and β is that μ at the mean energy.
  OpticalConstants constants;
  /// A thickness T transmits Σ share · exp(-relative_mu · μT).
  std::vector<Attenuated> hardening;
};

EffectiveBeam effective_beam(const Spectrum& spectrum, const Material& material);

/// The μT at which a hardening beam shows the given -ln(transmission).
double linear_attenuation(const std::vector<Attenuated>& hardening, double measured_attenuation);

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
