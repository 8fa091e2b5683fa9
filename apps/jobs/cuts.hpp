// Cuts across a stack, for its preview. The frames may come from several ranks, shards or runs, so each
// leaves its line of a cut as a note in the staging folder.
#pragma once

#include "apps/jobs/staging.hpp"

namespace phaseline::app {

/// True for a scan that a sinogram shows better than a frame does.
bool has_few_rows(Extent frame, int frames);

/// The values of part of a host frame, row by row.
std::vector<float> values_in(const Image& frame, Region part);

/// To be called before the unit is marked as done.
void leave_note(const Staging& staging, int unit, const std::vector<float>& values);
/// Of the first `units`. Empty if any is missing, as when a run only mends a finished output.
std::vector<std::vector<float>> read_notes(const Staging& staging, int units);

/// An image with a row from each note: `width` of its values from `first` on.
Image stacked(const std::vector<std::vector<float>>& notes, int first, int width);

/// `rows` has a row for each projection.
Image draw_sinogram(const Image& rows, int row, const std::string& quantity, const std::string& unit);

}  // namespace phaseline::app
