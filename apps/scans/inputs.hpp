// From what a user calls an input to its frames.
#pragma once

#include "core/io/hdf5.hpp"

namespace phaseline::app {

struct Input {
  io::Recording recording;
  /// Every file that was named, in the order of their frames.
  std::vector<io::Path> files;
  /// The experiment.yaml of a folder that `simulate` wrote; otherwise empty.
  io::Path experiment;
};

/// Each name is a file, "file.h5:/path", a pattern or a folder. Several are joined into one stack, in the
/// order given; the files of a folder or a pattern are in natural order. A file's format is told from its
/// content.
Input open_input(const std::vector<std::string>& names, const io::Hdf5Paths& paths = {});

/// The same files, not joined, so that they may differ in size and type.
struct SeparateInputs {
  std::vector<io::Recording> recordings;
  std::vector<io::Path> files;
  std::vector<std::string> notes;
};

SeparateInputs open_separately(std::vector<std::string> names);

/// True for the files of a folder that count as its frames.
bool is_image_name(const io::Path& path);

/// The experiment.yaml of a folder that `simulate` wrote; empty for any other input.
io::Path experiment_of(const std::string& name);

/// The folders distance_0, distance_1, ... if `name` is a simulation with several distances; otherwise just
/// `name`.
std::vector<std::string> expand_distances(const std::string& name);

}  // namespace phaseline::app
