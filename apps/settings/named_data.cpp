#include "apps/settings/named_data.hpp"

#include <cmath>

#include "core/io/mesh.hpp"
#include "core/io/stack.hpp"

namespace phaseline::app {
namespace {

template <class Result>
Result read_path(const Field& name, Result (*read)(const Path&)) {
  const Path path = name.path();
  return name.explain([&] { return read(path); });
}

/// One that is lent, or that NumPy has saved.
bool is_array(const Field& name) { return name.is_array() || name.text().ends_with(".npy"); }

SharedSource open_array(const Field& name) {
  if (name.is_array()) return name.node().array;
  return read_path(
      name, +[](const Path& path) { return io::open_stack({path.string()}).recording.stored; });
}

std::vector<double> finite_values(const Field& name, const FrameSource& array, int frame) {
  if (is_complex(array.format().type)) name.fail(name.file_name(), " must hold real numbers");
  std::vector<double> values = to_doubles(array.read(frame));
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }))
    name.fail(name.file_name(), " holds a value that is not a finite number");
  return values;
}

}  // namespace

void note_file(const Field& name) {
  if (!name.is_array()) name.input_file();
}

io::Recording open_grey_frames(const Field& name) {
  io::Stack input;
  const Path path = name.is_array() ? Path(name.file_name()) : name.path();
  if (name.is_array()) {
    input.recording = io::recording_of("memory", name.node().array, path);
  } else {
    input = name.explain([&] { return io::open_stack({path.string()}); });
  }
  const FrameFormat format = input.recording.stored->format();
  if (format.channels != 1 || is_complex(format.type))
    name.fail(path, " is ", format, ", but must hold grey values");
  std::ranges::copy(input.files, std::back_inserter(name.reading().files));
  std::ranges::copy(input.recording.linked_files, std::back_inserter(name.reading().files));
  return input.recording;
}

Image read_grey_frame(const Field& name) {
  if (name.is_array()) {
    const SharedSource array = open_grey_frames(name).stored;
    if (array->frames() != 1) name.fail("must be one frame, not ", array->frames());
    return array->read(0);
  }
  const io::GreyFrame grey = read_path(
      name, +[](const Path& path) { return io::read_grey_frame(path.string()); });
  name.reading().files.push_back(grey.file);
  std::ranges::copy(grey.linked_files, std::back_inserter(name.reading().files));
  return grey.frame;
}

io::Table read_table(const Field& name) {
  if (!is_array(name)) return read_path(name, io::read_table);
  const SharedSource array = open_array(name);
  const auto [columns, rows] = array->format().extent;
  if (array->frames() != 1)
    name.fail("a table has rows and columns, and ", name.file_name(), " has more axes");
  if (columns < 2) name.fail(name.file_name(), " has no row of two or more numbers");
  if (columns > std::max(rows, 3))
    name.fail(name.file_name(), " has ", counted(rows, "row"), " of ", columns,
              " values, but a table has a column for each quantity; transpose it");
  const std::vector<double> values = finite_values(name, *array, 0);
  io::Table table{.name = name.file_name()};
  for (int row = 0; row < rows; ++row) {
    const auto first = values.begin() + kernels::wide(row, columns);
    table.rows.emplace_back(first, first + columns);
    table.lines.push_back(row);
  }
  return table;
}

std::vector<double> read_list(const Field& name) {
  if (!is_array(name)) return read_path(name, io::read_list);
  const SharedSource array = open_array(name);
  const Extent extent = array->format().extent;
  if (array->frames() != 1 || std::min(extent.width, extent.height) != 1)
    name.fail(name.file_name(), " must be one row or one column of numbers");
  return finite_values(name, *array, 0);
}

TriangleMesh read_mesh(const Field& name) {
  if (!is_array(name)) return read_path(name, io::read_mesh);
  const SharedSource array = open_array(name);
  if (array->format().extent != Extent{3, 3})
    name.fail(name.file_name(), " must have the shape (triangles, 3, 3), as vertices[faces] has");
  TriangleMesh mesh;
  for (int triangle = 0; triangle < array->frames(); ++triangle) {
    const std::vector<double> values = finite_values(name, *array, triangle);
    for (std::size_t at = 0; at < values.size(); at += 3)
      mesh.vertices.push_back({values[at], values[at + 1], values[at + 2]});
    mesh.triangles.push_back({3 * triangle, 3 * triangle + 1, 3 * triangle + 2});
  }
  return mesh;
}

}  // namespace phaseline::app
