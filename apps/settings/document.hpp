// A tree of settings, from YAML, flags or Python, in which every value remembers where it came from.
#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "core/frames.hpp"

namespace phaseline::app {

using Path = std::filesystem::path;
using Words = std::vector<std::string>;

/// Where a value came from.
struct Origin {
  enum class Kind {
    document,    ///< a file, or a dict of the same keys
    flag,        ///< the flag of its own key
    keyword,     ///< the Python keyword of its own key
    assignment,  ///< --set or --sweep, which can name any key
  };

  Kind kind = Kind::document;
  /// Of the document, the flag or the keyword.
  std::string name;
  /// The line of a file, or the place of a flag among the others; from 1.
  int position = 0;
  /// What a path in the value is relative to.
  Path folder = {};

  /// True for what was given to this one run, as against what a document keeps for many.
  [[nodiscard]] bool is_argument() const { return kind != Kind::document; }
  /// "experiment.yaml:12" or "--energy".
  [[nodiscard]] std::string to_text() const;
};

struct Node {
  enum class Kind { null, scalar, array, list, map };

  Kind kind = Kind::null;
  /// Its key, in a map.
  std::string key;
  std::string text;
  /// What a caller lends in place of a file. The text is then its name.
  SharedSource array;
  /// A list, so that references to children outlive additions.
  std::list<Node> children;
  Origin origin;
  /// True if the program, not the user, put its key there.
  bool asked_for = false;

  static Node scalar(std::string text, Origin origin, std::string key = {});

  /// False for null, and for a map with nothing but nulls, which asking for its keys leaves behind.
  [[nodiscard]] bool has_value() const;
  [[nodiscard]] Node* find(std::string_view name);
  /// Adds the child, or replaces the one with its key.
  Node& put(Node child);
  void erase(std::string_view name);
  /// A copy in which every value comes from there.
  [[nodiscard]] Node from(const Origin& source) const;
};

/// Limits on an experiment file, far above any real one. Aliases count for what they stand for.
inline constexpr std::size_t largest_yaml_bytes = 4U << 20U;
inline constexpr int deepest_yaml_nesting = 32;
inline constexpr std::size_t most_yaml_values = 500'000;

Node parse_yaml(const std::string& bytes, const Origin& origin);
Node load_yaml(const Path& path);
std::string to_yaml(const Node& root);

/// Puts a value at its key, which may be dotted: "detector.distance" or "sample.0.radius".
void assign(Node& root, Node value);

/// The value, which is YAML, of "KEY=VALUE", with that key. `usage` shows how the flag is used.
Node parse_assignment(const std::string& text, const std::string& flag,
                      std::string_view usage = "KEY=VALUE, such as detector.distance=10cm");

/// A file, or else the document itself, whose paths are then relative to the working folder.
struct DocumentSource {
  Path path;
  Node root = {};

  [[nodiscard]] bool empty() const { return path.empty() && root.kind == Node::Kind::null; }
  /// With each of the `overrides` assigned.
  [[nodiscard]] Node load(const std::vector<Node>& overrides = {}) const;
};

}  // namespace phaseline::app
