// The file formats of images. Detection, the names of outputs and the lists in messages follow one table.
#pragma once

#include "core/io/hdf5.hpp"

namespace phaseline::io {

/// The record of an unfinished output holds these numbers, so they never change.
enum class StackForm { tiff_folder = 0, tiff = 1, nxtomo = 2, dxchange = 3 };

/// One way to store a stack in a single file.
struct StackWriter {
  StackForm form;
  /// The word that chooses it, if its format has several.
  std::string name;
  std::string usual_extension;
  /// Writes a file that is complete but for its pixels.
  FrameOffsets (*lay_out)(const Path&, const StackLayout&, const Description&);
};

/// Those of every format.
std::vector<StackWriter> stack_writers();
/// Of the format that the output's extension stands for, the writer with that name; with no name, its first.
std::optional<StackForm> stack_form_for(const Path& output, std::string_view writer = {});
/// For any form but a folder.
FrameOffsets lay_out(StackForm form, const Path& path, const StackLayout& layout,
                     const Description& description);

/// The format is told from the content.
Recording open_file(const Path& path, const Hdf5Paths& paths = {});

/// True if the file itself says that phaseline wrote it.
bool is_own_image(const Path& path);

/// "TIFF, EDF, HDF5, ... or NIfTI".
std::string format_names();
/// True for the files of a folder that count as its frames.
bool is_image_name(const Path& path);
/// True for those that count only where there are no others, as a folder may have a mask.npy beside its
/// frames.
bool is_secondary_name(const Path& path);
/// True for a format in which people also keep pictures of their data.
bool is_picture_name(const Path& path);

}  // namespace phaseline::io
