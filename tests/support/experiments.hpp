// Small experiments for the tests to vary.
#pragma once

#include "physics/simulation/simulate.hpp"
#include "tests/support/support.hpp"

namespace phaseline::test {

using units::cm;
using units::keV;
using units::um;

/// An experiment file's text, read as the program reads it. Paths in it are relative to `folder`.
Experiment experiment_from(const std::string& yaml, const Path& folder = {});

/// A plane wave of 15 keV through PMMA bodies onto 1 µm pixels.
Experiment basic_experiment(std::vector<Body> sample, Length distance, Extent extent);

/// A body of the first material.
Body body_at(Shape shape, Point position = {}, Rotation rotation = {});

/// The first projection.
Values image_of(const Experiment& experiment);

/// The centre of pixel i of n, in pixels from the axis.
inline double centre_of(int i, int n) { return i + 0.5 - n / 2.0; }

}  // namespace phaseline::test
