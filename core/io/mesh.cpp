#include "core/io/mesh.hpp"

#include <cmath>
#include <cstring>

#include "core/io/ply.hpp"

namespace phaseline::io {
namespace {

constexpr std::size_t stl_header_bytes = 84;
constexpr std::size_t stl_record_bytes = 50;

void close_triangle(TriangleMesh& mesh) {
  const auto last = static_cast<int>(mesh.vertices.size()) - 1;
  mesh.triangles.push_back({last - 2, last - 1, last});
}

/// Zero unless it is one by its size, since its header may begin with "solid" as an ASCII file does.
std::uint32_t binary_stl_triangles(const std::string& bytes) {
  if (bytes.size() < stl_header_bytes) return 0;
  std::uint32_t count = 0;
  std::memcpy(&count, &bytes[stl_header_bytes - sizeof count], sizeof count);
  return (bytes.size() - stl_header_bytes) / stl_record_bytes == count ? count : 0;
}

TriangleMesh parse_binary_stl(const std::string& bytes, std::uint32_t count, const std::string& name) {
  TriangleMesh mesh;
  for (std::size_t triangle = 0; triangle < count; ++triangle) {
    std::array<std::array<float, 3>, 4> record{};  // The normal, then the corners.
    std::memcpy(record.data(), &bytes[stl_header_bytes + triangle * stl_record_bytes], sizeof record);
    for (int corner = 1; corner < 4; ++corner) {
      const auto [x, y, z] = record[corner];
      require(std::isfinite(x) && std::isfinite(y) && std::isfinite(z), name, ": triangle ", triangle,
              " has a corner that is not a finite number");
      mesh.vertices.push_back({x, y, z});
    }
    close_triangle(mesh);
  }
  return mesh;
}

std::string_view next_word(std::string_view& line) {
  line = trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

struct MeshLine {
  const std::string& name;
  int number = 0;

  InputError error(const auto&... cause) const { return InputError(name, ":", number, ": ", cause...); }
};

void read_vertex(std::string_view line, const MeshLine& where, TriangleMesh& mesh) {
  for (double& coordinate : mesh.vertices.emplace_back()) {
    const std::string_view word = next_word(line);
    // Blanks separate the numbers, so a comma in one can only be a decimal mark.
    const auto value = to_number(replace_all(std::string(word), ",", "."));
    if (!value || word.ends_with(',') || std::abs(*value) > 1e30)
      throw where.error(quote(word), " is not a coordinate");
    coordinate = *value;
  }
}

void read_face(std::string_view line, const MeshLine& where, TriangleMesh& mesh) {
  std::vector<int> corners;
  for (std::string_view word = next_word(line); !word.empty(); word = next_word(line)) {
    const std::int64_t number = to_integer(word.substr(0, word.find('/'))).value_or(0);
    const std::int64_t index = number < 0 ? std::ssize(mesh.vertices) + number : number - 1;
    if (index < 0 || index > 1 << 30) throw where.error(quote(word), " is not the number of a vertex");
    corners.push_back(static_cast<int>(index));
  }
  if (corners.size() < 3) throw where.error("a face needs three corners");
  for (std::size_t i = 2; i < corners.size(); ++i)
    mesh.triangles.push_back({corners[0], corners[i - 1], corners[i]});
}

/// Reads OBJ and ASCII STL alike: their keywords do not clash, and all but these are ignored.
TriangleMesh parse_text(std::string_view text, const std::string& name) {
  TriangleMesh mesh;
  MeshLine where{name};
  int loose_corners = 0;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    ++where.number;
    line = line.substr(0, line.find('#'));
    const std::string keyword = lowercase(next_word(line));
    if (keyword == "v" || keyword == "vertex") read_vertex(line, where, mesh);
    if (keyword == "f") read_face(line, where, mesh);
    if (keyword == "vertex") ++loose_corners;
    if (keyword == "endloop") {
      if (loose_corners != 3) throw where.error("a facet has ", loose_corners, " corners, not 3");
      close_triangle(mesh);
      loose_corners = 0;
    }
  }
  if (loose_corners > 0) throw where.error("the file ends in a facet");
  int highest = -1;
  for (const auto& triangle : mesh.triangles) highest = std::max(highest, std::ranges::max(triangle));
  require(highest < std::ssize(mesh.vertices), name, ": a face uses vertex ", highest + 1, ", but there are ",
          mesh.vertices.size());
  return mesh;
}

}  // namespace

TriangleMesh parse_mesh(const std::string& bytes, const std::string& name) {
  const auto is_ply = [](std::string_view start) {
    return trim(start.substr(0, start.find_first_of("\r\n"))) == "ply";
  };
  if (is_ply(bytes)) return parse_ply(bytes, name);
  if (const auto count = binary_stl_triangles(bytes)) return parse_binary_stl(bytes, count, name);
  const std::string text = replace_all(normalise_text(bytes), "\\\n", " ");
  if (text.find('\0') != std::string::npos)
    throw InputError(name, " is not text, and its size does not fit a binary STL; is it cut short?");
  if (is_ply(text)) return parse_ply(text, name);
  TriangleMesh mesh = parse_text(text, name);
  if (mesh.triangles.empty()) throw InputError(name, " has no triangles; a mesh is an OBJ, STL or PLY file");
  return mesh;
}

TriangleMesh read_mesh(const Path& path) {
  return parse_mesh(read_file(path, largest_mesh_bytes), path.string());
}

}  // namespace phaseline::io
