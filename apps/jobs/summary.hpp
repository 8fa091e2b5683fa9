#pragma once

#include <nlohmann/json.hpp>

#include "core/image.hpp"
#include "core/io/metadata.hpp"
#include "core/text.hpp"

namespace phaseline::app {

using Json = nlohmann::ordered_json;

/// What a command found or did: lines for a person, and the same facts as values for a script.
struct Summary {
  /// The parts are joined into its text.
  void line(std::string label, const auto&... parts) {
    lines.emplace_back(std::move(label), concat(parts...));
  }
  void add(const Json& members) { facts.update(members); }
  Json& operator[](const std::string& key) { return facts[key]; }
  [[nodiscard]] std::string to_lines() const;

  std::vector<std::pair<std::string, std::string>> lines;
  Json facts = Json::object();
  /// Empty unless the command ran, but a limit that it was given is not met.
  std::string failure;
  /// For a caller in the same process: results that are too many to print, and images by their names.
  Json details = Json::object();
  std::vector<std::pair<std::string, Image>> images;
};

/// What the values of an image are, and how far apart, for a caller that gets it in memory.
Json to_json(const io::Description& description);

/// With whole numbers as integers, null for what is not finite, and all text in UTF-8.
Json tidy(Json value);
/// Tidied, on one line.
std::string to_line(const Json& value);

}  // namespace phaseline::app
