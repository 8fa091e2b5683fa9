#include "core/io/mesh.hpp"

#include <cmath>
#include <cstring>

#include "core/error.hpp"

namespace phaseline::io {
namespace {

constexpr std::size_t stl_header_bytes = 84;
constexpr std::size_t stl_record_bytes = 50;

void close_triangle(TriangleMesh& mesh) {
  const auto last = static_cast<int>(mesh.vertices.size()) - 1;
  mesh.triangles.push_back({last - 2, last - 1, last});
}

/// By its size, since its header may begin with "solid" as an ASCII file does.
std::optional<std::uint32_t> binary_stl_triangles(const std::string& bytes) {
  if (bytes.size() < stl_header_bytes) return std::nullopt;
  std::uint32_t count = 0;
  std::memcpy(&count, &bytes[stl_header_bytes - sizeof count], sizeof count);
  const std::size_t needed = stl_header_bytes + count * stl_record_bytes;
  return count > 0 && bytes.size() >= needed && bytes.size() < needed + stl_record_bytes
             ? std::optional(count)
             : std::nullopt;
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

/// Reads OBJ and ASCII STL alike: their keywords do not clash, and all but these are ignored.
class TextParser {
 public:
  explicit TextParser(std::string name) : name_(std::move(name)) {}

  TriangleMesh parse(std::string_view text) && {
    while (!text.empty()) {
      std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      ++line_;
      line = line.substr(0, line.find('#'));
      const std::string keyword = lowercase(next_word(line));
      if (keyword == "v" || keyword == "vertex") read_vertex(line);
      if (keyword == "f") read_face(line);
      if (keyword == "vertex") ++loose_corners_;
      if (keyword == "endloop") {
        if (loose_corners_ != 3) fail(concat("a facet has ", loose_corners_, " corners, not 3"));
        close_triangle(mesh_);
        loose_corners_ = 0;
      }
    }
    if (loose_corners_ > 0) fail("the file ends in a facet");
    if (highest_index_ >= std::ssize(mesh_.vertices)) {
      throw InputError(name_, ": a face uses vertex ", highest_index_ + 1, ", but there are ",
                       mesh_.vertices.size());
    }
    return std::move(mesh_);
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(name_, ":", line_, ": ", cause); }

  void read_vertex(std::string_view line) {
    for (double& coordinate : mesh_.vertices.emplace_back()) {
      const std::string_view word = next_word(line);
      // Blanks separate the numbers, so a comma in one can only be a decimal mark.
      const auto value = to_number(replace_all(std::string(word), ",", "."));
      if (!value || word.ends_with(',') || std::abs(*value) > 1e30)
        fail(quote(word) + " is not a coordinate");
      coordinate = *value;
    }
  }

  void read_face(std::string_view line) {
    std::vector<int> corners;
    for (std::string_view word = next_word(line); !word.empty(); word = next_word(line)) {
      const std::int64_t number = to_integer(word.substr(0, word.find('/'))).value_or(0);
      const std::int64_t index = number < 0 ? std::ssize(mesh_.vertices) + number : number - 1;
      if (index < 0 || index > 1 << 30) fail(quote(word) + " is not the number of a vertex");
      highest_index_ = std::max(highest_index_, index);
      corners.push_back(static_cast<int>(index));
    }
    if (corners.size() < 3) fail("a face needs three corners");
    for (std::size_t i = 2; i < corners.size(); ++i)
      mesh_.triangles.push_back({corners[0], corners[i - 1], corners[i]});
  }

  std::string name_;
  TriangleMesh mesh_;
  int line_ = 0;
  int loose_corners_ = 0;
  std::int64_t highest_index_ = -1;
};

}  // namespace

TriangleMesh parse_mesh(const std::string& bytes, const std::string& name) {
  if (const auto count = binary_stl_triangles(bytes)) return parse_binary_stl(bytes, *count, name);
  const std::string text = replace_all(normalise_text(bytes), "\\\n", " ");
  if (text.find('\0') != std::string::npos)
    throw InputError(name, " is not text, and its size does not fit a binary STL; is it cut short?");
  TriangleMesh mesh = TextParser(name).parse(text);
  if (mesh.triangles.empty()) throw InputError(name, " has no triangles; a mesh is an OBJ or STL file");
  return mesh;
}

TriangleMesh read_mesh(const Path& path) {
  return parse_mesh(read_file(path, largest_mesh_bytes), path.string());
}

}  // namespace phaseline::io
