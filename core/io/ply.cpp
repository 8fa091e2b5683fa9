#include "core/io/ply.hpp"

#include <cmath>
#include <cstring>

#include "core/io/key_values.hpp"
#include "core/kernels/pixels.hpp"

namespace phaseline::io {
namespace {

struct PlyProperty {
  std::string name;
  PixelType type;
  /// Of the length, if it is a list.
  std::optional<PixelType> count_type;
};

struct PlyElement {
  std::string name;
  std::int64_t count;
  std::vector<PlyProperty> properties = {};
};

class PlyReader {
 public:
  PlyReader(const std::string& bytes, std::string name) : name_(std::move(name)) {
    const std::size_t end = bytes.find_first_of("\r\n", bytes.find("end_header"));
    require(end != std::string::npos, name_, " is damaged: its PLY header has no end");
    for (const std::string& line : split(normalise_text(bytes.substr(0, end)), '\n'))
      read_header_line(words_in(line));
    require(format_ == "ascii" || format_ == "binary_little_endian" || format_ == "binary_big_endian", name_,
            " has the unknown PLY format ", quote(format_));
    // The header's first line shows whether a line ends in one byte or in two.
    rest_ = std::string_view(bytes).substr(std::min(
        end + (bytes.find("ply\r\n") != std::string::npos && bytes.compare(end, 2, "\r\n") == 0 ? 2 : 1),
        bytes.size()));
  }

  TriangleMesh read() && {
    for (const PlyElement& element : elements_) {
      const auto has = [&](const char* property) {
        return std::ranges::count(element.properties, property, &PlyProperty::name) > 0;
      };
      require(element.name != "vertex" || (has("x") && has("y") && has("z")), name_,
              ": its vertices lack x, y or z");
      for (std::int64_t i = 0; i < element.count && !element.properties.empty(); ++i) {
        if (element.name == "vertex") mesh_.vertices.emplace_back();
        for (const PlyProperty& property : element.properties) read_property(element, property);
      }
    }
    require(!mesh_.triangles.empty(), name_, " has no faces; a cloud of points encloses nothing");
    return std::move(mesh_);
  }

 private:
  [[nodiscard]] PixelType type_named(const std::string& word) const {
    using enum PixelType;
    static const std::map<std::string, PixelType> older{
        {"char", int8}, {"uchar", uint8}, {"short", int16},   {"ushort", uint16},
        {"int", int32}, {"uint", uint32}, {"float", float32}, {"double", float64}};
    for (const auto& [name, type] : older) {
      if (word == name || word == name_of(type)) return type;
    }
    throw InputError(name_, " has the unknown PLY type ", quote(word));
  }

  void read_header_line(const std::vector<std::string>& words) {
    if (words.size() < 3) return;
    if (words[0] == "format") format_ = words[1];
    if (words[0] == "element") {
      elements_.push_back({words[1], to_integer(words[2]).value_or(-1)});
      require(elements_.back().count >= 0, name_, ": ", quote(words[2]), " is no number of elements");
    }
    if (words[0] != "property") return;
    const bool is_list = words[1] == "list";
    require(!elements_.empty() && words.size() == (is_list ? 5U : 3U), name_, ": ", quote(join(words, " ")),
            " is no property of an element");
    elements_.back().properties.push_back({words.back(), type_named(words[words.size() - 2]),
                                           is_list ? std::optional(type_named(words[2])) : std::nullopt});
  }

  double next(PixelType type) {
    if (format_ == "ascii") {
      constexpr std::string_view blanks = " \t\r\n";
      rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
      const std::string_view word = rest_.substr(0, rest_.find_first_of(blanks));
      require(!word.empty(), name_, " ends before its elements do");
      rest_.remove_prefix(word.size());
      return to_number(replace_all(std::string(word), ",", ".")).value_or(std::nan(""));
    }
    const std::size_t size = size_of(type);
    require(rest_.size() >= size, name_, " ends before its elements do");
    alignas(double) std::array<char, sizeof(double)> stored{};
    rest_.copy(stored.data(), size);
    rest_.remove_prefix(size);
    if (format_ == "binary_big_endian") std::ranges::reverse(std::span(stored).first(size));
    return kernels::with_pixels(stored.data(), type, [&]<class Number>(const Number* /*typed*/) {
      Number value{};
      std::memcpy(&value, stored.data(), sizeof value);
      return kernels::to_real<double>(value);
    });
  }

  int next_whole(PixelType type, double end, const char* what) {
    const double value = next(type);
    require(value >= 0 && value < end && value == std::floor(value), name_, ": ", value, " is not ", what);
    return static_cast<int>(value);
  }

  void read_property(const PlyElement& element, const PlyProperty& property) {
    if (!property.count_type) {
      const double value = next(property.type);
      const std::size_t axis =
          property.name.size() == 1 ? std::string_view("xyz").find(property.name) : std::string_view::npos;
      if (element.name != "vertex" || axis == std::string_view::npos) return;
      require(std::abs(value) < 1e30, name_, ": vertex ", mesh_.vertices.size() - 1,
              " has a coordinate that is not a finite number");
      mesh_.vertices.back()[axis] = value;
      return;
    }
    const int count = next_whole(*property.count_type, 1 << 20, "the length of a list");
    if (element.name != "face" || !property.name.starts_with("vertex_ind")) {
      for (int i = 0; i < count; ++i) next(property.type);
      return;
    }
    require(count >= 3, name_, ": a face needs three corners");
    std::vector<int> corners(count);
    for (int& corner : corners)
      corner =
          next_whole(property.type, static_cast<double>(mesh_.vertices.size()), "the number of a vertex");
    for (int i = 2; i < count; ++i) mesh_.triangles.push_back({corners[0], corners[i - 1], corners[i]});
  }

  std::string name_;
  std::string format_;
  std::vector<PlyElement> elements_;
  std::string_view rest_;
  TriangleMesh mesh_;
};

}  // namespace

TriangleMesh parse_ply(const std::string& bytes, const std::string& name) {
  return PlyReader(bytes, name).read();
}

}  // namespace phaseline::io
