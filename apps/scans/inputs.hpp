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

/// The folders distance_0, distance_1, ... of a simulation with several distances; otherwise just `name`.
std::vector<std::string> expand_distances(const std::string& name);

/// The ":/path" of "file.h5:/path"; otherwise empty.
std::string dataset_of(const std::string& name);

/// FNV-1a, in hexadecimal.
std::string digest(std::string_view text);
/// A short text that changes when a file's name, size or time of change does.
std::string identity_of(const std::vector<io::Path>& files);

}  // namespace phaseline::app
