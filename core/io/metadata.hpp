#pragma once

#include <filesystem>

#include "core/frames.hpp"
#include "core/units.hpp"

namespace phaseline::io {

/// What a reconstruction must know of the frames, besides their angles.
struct Orientation {
  /// True if the stored frames are mirrored against the view along the beam.
  bool flipped_left_right = false;
  bool flipped_up_down = false;
  /// The axis lies near one edge, and the two halves of a turn make one wide view.
  bool half_acquisition = false;
  /// Columns from the middle of the frame to the axis of rotation.
  std::optional<double> axis_offset_px = {};
};

/// How frames were recorded, as far as a file says.
struct Acquisition {
  std::optional<Energy> energy;
  std::optional<Length> distance;
  std::optional<Length> source_distance;
  std::optional<Lengths> pixel_size;
  /// One for each projection, or none.
  std::vector<double> angles_deg;
  Orientation orientation = {};
  /// Of a volume: from one frame to the next.
  std::optional<Length> slice_spacing = {};
};

/// What phaseline has already done to the frames.
struct History {
  bool was_retrieved = false;
  /// True if they came from a cone; they then state the equivalent parallel beam instead.
  bool was_cone = false;
  /// At which their values hold, as it was recorded; or empty.
  std::string energy = {};
};

/// What a file holds.
struct Recording {
  /// "TIFF", "NXtomo", ...
  std::string layout;
  /// The main stack as it is stored, with any flats and darks that are mixed into it.
  SharedSource stored;
  Scan scan;
  Acquisition acquisition;
  /// What was there but could not be used, and why.
  std::vector<std::string> notes;
  /// Of the values, if the file names them as phaseline's outputs do.
  std::string quantity;
  std::string unit;
  /// The other files that bear on it, such as those behind links and virtual datasets.
  std::vector<std::filesystem::path> linked_files;
  /// What was made of the scan beyond its plain contents: "a constant dark of 100".
  std::vector<std::string> findings;
  History history = {};
  /// Of whole numbers that stand for other values: those of the lowest level and of the highest.
  std::optional<std::array<double, 2>> value_range = {};

  /// The projections; or, of a file with none, whatever it stores.
  [[nodiscard]] const SharedSource& images() const { return scan.projections ? scan.projections : stored; }
  [[nodiscard]] bool has_quantity_of(const Recording& other) const {
    return quantity == other.quantity && unit == other.unit;
  }
};

/// A plain stack, all of whose frames are projections.
inline Recording recording_of(std::string layout, const SharedSource& frames,
                              const std::filesystem::path& file) {
  const SharedSource source = named(frames, file);
  return {.layout = std::move(layout), .stored = source, .scan = {source}};
}

using Parameters = std::vector<std::pair<std::string, std::string>>;

/// Raised whenever a change to the outputs needs a reader to tell old from new.
inline constexpr int output_format_version = 1;

/// For the formats that have no place of their own for it: what differs from the default, and back.
Parameters to_parameters(const Orientation& orientation);
Orientation orientation_from(const std::function<std::string(const std::string& key)>& value_of);

/// From the parameters that an output of phaseline records, of which any may be empty.
void take_history(Recording& recording, const std::function<std::string(const std::string& key)>& value_of);

/// Makes `angles` the recording's, unless they are no numbers, and notes if they can only be radians.
void take_angles(Recording& recording, std::vector<double> angles_deg, const std::string& name);
/// `count` angles in even steps.
std::vector<double> even_angles(double first_deg, double step_deg, int count);

/// What an output records about itself.
struct Description {
  std::string quantity;
  std::string unit;
  Acquisition acquisition;
  Parameters parameters;
};

inline Description description_of(const Recording& recording) {
  return {recording.quantity, recording.unit, recording.acquisition};
}

/// A stack to be written: darks, then flats, then projections.
struct StackLayout {
  FrameFormat format;
  int projections = 1;
  int flats = 0;
  int darks = 0;

  [[nodiscard]] int frames() const { return darks + flats + projections; }
};

/// Where the pixels of each frame belong in a file that is complete but for them. Any thread, or a later run,
/// can then fill in a frame with one plain write.
using FrameOffsets = std::vector<std::uint64_t>;

}  // namespace phaseline::io
