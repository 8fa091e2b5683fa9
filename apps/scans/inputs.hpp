// From what a user calls an input to its frames.
#pragma once

#include "core/io/stack.hpp"

namespace phaseline::app {

struct Input : io::Stack {
  /// The experiment.yaml of a folder that `simulate` wrote; otherwise empty.
  io::Path experiment;
  /// For the flats, if they have their own.
  SharedSource flat_darks = {};
};

/// As io::open_stack, but a facility's folder comes with its flats, darks and geometry, and a simulation with
/// its experiment too. `layout` is one of layout_names(), or empty.
Input open_input(const std::vector<std::string>& names, const io::Opening& opening = {},
                 const std::string& layout = {});

/// The frames of `files` as darks: a sum of several is turned into their mean.
SharedSource as_darks(const SharedSource& frames, const std::vector<io::Path>& files);

/// "640x480:uint16", "640x480x3:uint8", or with one of ffmpeg's names: "640x480:rgb24". Nothing for an empty
/// text.
std::optional<FrameFormat> read_raw_format(const std::string& text);

/// The experiment.yaml of a folder that `simulate` wrote, or of its scan.nx; empty for any other input.
io::Path experiment_of(const std::string& name);

/// The folders distance_0, distance_1, ... of a simulation with several distances; otherwise just `name`.
std::vector<std::string> expand_distances(const std::string& name);

/// The ":/path" of "file.h5:/path"; otherwise empty.
std::string dataset_of(const std::string& name);

/// FNV-1a, in hexadecimal.
std::string digest(std::string_view text);
/// A short text that changes when a file's name, size or time of change does.
std::string identity_of(const std::vector<io::Path>& files);
/// Adds the identity of the files behind links, if there are any.
void record_links(io::Parameters& record, const std::vector<io::Path>& linked_files);
/// A job's record as format 1 wrote it, which knew nothing of them.
std::string without_links(const std::string& record);

}  // namespace phaseline::app
