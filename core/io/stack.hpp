// From the names of files to their frames.
#pragma once

#include "core/io/formats.hpp"

namespace phaseline::io {

struct Stack {
  Recording recording;
  /// Every file that was named, in the order of their frames.
  std::vector<Path> files;
};

/// Each name is a file, "file.h5:/path", a pattern or a folder. Several are joined into one stack, in the
/// order given; the files of a folder or a pattern are in natural order. A simulation, named alone, stands
/// for its projections.
Stack open_stack(const std::vector<std::string>& names, const Hdf5Paths& paths = {});

/// The same files, not joined, so that they may differ in size and type.
struct SeparateStacks {
  std::vector<Recording> recordings;
  std::vector<Path> files;
  std::vector<std::string> notes;
};

SeparateStacks open_separately(std::vector<std::string> names);

struct GreyFrame {
  Image frame;
  Path file;
};

/// Throws InputError if the name stands for several frames, or for colour.
GreyFrame read_grey_frame(const std::string& name);

/// The folder or file with the projections, if `folder` is one that `simulate` wrote.
std::optional<Path> simulated_projections(const Path& folder);

}  // namespace phaseline::io
