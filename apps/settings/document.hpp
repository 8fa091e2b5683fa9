// A tree of settings, from YAML or from flags, in which every value remembers where it came from.
#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

namespace phaseline::app {

using Path = std::filesystem::path;

struct Node {
  enum class Kind { null, scalar, list, map };

  Kind kind = Kind::null;
  /// Its key, in a map.
  std::string key;
  std::string text;
  /// A list, so that references to children outlive additions.
  std::list<Node> children;
  /// "experiment.yaml:12", or the flag that gave it.
  std::string origin;
  /// What a path in it is relative to.
  Path folder;
  /// True if the program, not the user, put its key there.
  bool asked_for = false;
  /// The keys that its reader knows, which the JSON Schema is tested against.
  std::vector<std::string> known_keys;

  /// False for null, and for a map with nothing but nulls, which asking for its keys leaves behind.
  [[nodiscard]] bool has_value() const;
  [[nodiscard]] Node* find(std::string_view name);
  /// Adds the child, or replaces the one with its key.
  Node& put(Node child);
  void erase(std::string_view name);
};

/// Limits on an experiment file, far above any real one. Aliases count for what they stand for.
inline constexpr std::size_t largest_yaml_bytes = 4U << 20U;
inline constexpr int deepest_yaml_nesting = 32;
inline constexpr std::size_t most_yaml_values = 500'000;

/// `name` goes into the origins, and `folder` is what paths are relative to.
Node parse_yaml(const std::string& bytes, const std::string& name, const Path& folder = {});
Node load_yaml(const Path& path);
std::string to_yaml(const Node& root);

/// A file, or else the text of one, whose paths are then relative to the working folder.
struct DocumentSource {
  Path path;
  std::string text = {};

  [[nodiscard]] bool empty() const { return path.empty() && text.empty(); }
  /// With each "key=value" applied.
  [[nodiscard]] Node load(const std::vector<std::string>& overrides = {}) const;
};

/// The value of "sample.0.radius", added as null if it is absent. `origin` is who asks.
Node& locate(Node& root, const std::string& dotted_key, const std::string& origin);

/// Applies "detector.distance=10cm" or "sample.0.radius=20um". The value is YAML.
void apply_override(Node& root, const std::string& assignment);

}  // namespace phaseline::app
