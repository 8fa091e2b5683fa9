// From what a user calls an input to its frames.
#pragma once

#include "core/io/stack.hpp"

namespace phaseline::app {

struct Input : io::Stack {
  /// The experiment.yaml of a folder that `simulate` wrote; otherwise empty.
  io::Path experiment;
};

/// As io::open_stack, but a simulation comes with its flats, darks and experiment.
Input open_input(const std::vector<std::string>& names, const io::Hdf5Paths& paths = {});

/// The experiment.yaml of a folder that `simulate` wrote; empty for any other input.
io::Path experiment_of(const std::string& name);

/// The folders distance_0, distance_1, ... if `name` is a simulation with several distances; otherwise just
/// `name`.
std::vector<std::string> expand_distances(const std::string& name);

}  // namespace phaseline::app
