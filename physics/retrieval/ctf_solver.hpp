// What the method `ctf` does after its filter: it levels the background, meets the constraints, and checks
// that the object is as weak as it assumes.
#pragma once

#include "physics/retrieval/method.hpp"

namespace phaseline {

struct CtfFilters {
  /// It gives the attenuation of the whole frame.
  PreparedMethod whole;
  /// If nothing else is asked for, the filter that also crops and converts.
  std::optional<PreparedMethod> direct;
  /// With constraints: ρ/(Q + ρ), where Q is the curvature of the filter's least squares.
  GainTable freedom;
  Image support;
};

std::unique_ptr<Solver> make_ctf_solver(Backend& queue, const Retrieval& retrieval, const FilterSpec& grid,
                                        const CtfFilters& filters, int batch);

}  // namespace phaseline
