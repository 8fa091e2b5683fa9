// From the names of files to their frames.
#pragma once

#include <set>

#include "core/io/formats.hpp"

namespace phaseline::io {

struct Stack {
  Recording recording;
  /// Every file that was named, in the order of their frames.
  std::vector<Path> files;
};

/// What a user may say of the files.
struct Opening {
  Hdf5Paths paths = {};
  /// Of those that have no header.
  std::optional<FrameFormat> raw = {};
  /// Canonical paths of flats and darks, which are left out of a folder, a pattern or a list.
  std::set<Path> references = {};
};

/// The files of a folder that count as its frames, in no order. Pictures count only if there is nothing else.
std::vector<Path> images_in(const Path& folder, bool are_raw = false);
/// Takes the references out of `files`, unless they are all that there is.
void leave_out(std::vector<Path>& files, const std::set<Path>& references);

/// Each name is a file, "file.h5:/path", a pattern or a folder. Several are joined into one stack, in the
/// order given; the files of a folder or a pattern are sorted by their numbers. A simulation, named alone,
/// stands for its projections.
Stack open_stack(const std::vector<std::string>& names, const Opening& opening = {});
/// Just these files, in this order.
Recording open_files(const std::vector<Path>& files, const Opening& opening = {});

/// The same files, not joined, so that they may differ in size and type.
struct SeparateStacks {
  std::vector<Recording> recordings;
  std::vector<Path> files;
  std::vector<std::string> notes;
};

SeparateStacks open_separately(std::vector<std::string> names, const Opening& opening = {});

struct GreyFrame {
  Image frame;
  Path file;
  std::vector<Path> linked_files;
};

/// Throws InputError if the name stands for several frames, or for colour.
GreyFrame read_grey_frame(const std::string& name);

/// The folder or file with the projections, if `folder` is one that `simulate` wrote.
std::optional<Path> simulated_projections(const Path& folder);

}  // namespace phaseline::io
