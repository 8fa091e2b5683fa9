// What a key names: a file, or the array that a caller lends in its place.
#pragma once

#include "apps/settings/field.hpp"
#include "core/io/metadata.hpp"
#include "core/io/table.hpp"
#include "core/triangle_mesh.hpp"

namespace phaseline::app {

/// These two note their files among those that were read.
io::Recording open_grey_frames(const Field& name);
Image read_grey_frame(const Field& name);

/// Text, or an array of rows.
io::Table read_table(const Field& name);
std::vector<double> read_list(const Field& name);
/// OBJ, STL or PLY, or an array of (triangles, corners, coordinates).
TriangleMesh read_mesh(const Field& name);

/// Notes it among the files that were read, unless it is an array.
void note_file(const Field& name);

}  // namespace phaseline::app
