// The forms in which a stack of frames is stored.
#pragma once

#include "apps/jobs/staging.hpp"
#include "core/io/formats.hpp"

namespace phaseline::app {

using io::StackForm;

struct StackTarget {
  StackForm form = StackForm::tiff_folder;
  /// The file or folder, relative to the staging's data.
  io::Path entry;
  io::StackLayout layout;
  io::Description description;
  /// For a folder: frame i is PREFIX_NNNNN.tif, with the number first_number + i · number_step.
  std::string prefix;
  int first_number = 0;
  int number_step = 1;

  [[nodiscard]] std::string file_of(int index) const;
};

/// From an output's name, and --format. Empty for a PNG.
std::optional<StackForm> form_of(const io::Path& output, const std::string& format);

/// Throws InputError if a folder for frames holds images that the job reads.
void keep_apart(const io::Path& folder, const std::vector<io::Path>& inputs);

/// One file with its preview, or a folder in which `is_frame` tells the names of frames.
Destination destination_for(const io::Path& output, std::optional<StackForm> form,
                            const std::vector<io::Path>& inputs,
                            const std::function<bool(const std::string&)>& is_frame,
                            const std::function<std::string(int unit)>& name_of_frame);

/// More files of the output as a whole.
void add_files(Destination& destination, std::span<const io::Path> files);

/// A folder with entries of these names, the first of which carries the job's signature.
Destination folder_of(const io::Path& output, const std::vector<io::Path>& entries,
                      const std::vector<io::Path>& inputs);

/// A sink in the staging folder. It can take up a stack that an earlier run began.
std::unique_ptr<FrameSink> open_sink(const Staging& staging, const StackTarget& target);

/// Writes a frame's bytes to standard output. False if its reader has gone.
bool write_raw(const Image& pixels);
void require_piped_output();

/// "PREFIX_00012", with as many digits as the last number needs.
std::string frame_name(const std::string& prefix, int number, int last);

/// True for the names that a folder's frames with that prefix have.
bool is_frame_name(const std::string& name, const std::string& prefix);

}  // namespace phaseline::app
