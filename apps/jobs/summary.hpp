#pragma once

#include <string>
#include <vector>

namespace phaseline::app {

/// What a command found or did: lines for a person, and the same facts as JSON for a script.
class Summary {
 public:
  void line(std::string label, std::string text) { lines_.emplace_back(std::move(label), std::move(text)); }

  void text(const std::string& key, std::string_view value);
  void number(const std::string& key, double value);
  void flag(const std::string& key, bool value) { raw(key, value ? "true" : "false"); }
  void texts(const std::string& key, const std::vector<std::string>& values);
  void numbers(const std::string& key, const std::vector<double>& values);
  void object(const std::string& key, const Summary& value) { raw(key, value.to_json()); }
  void objects(const std::string& key, const std::vector<Summary>& values);
  /// A value that is JSON already.
  void raw(const std::string& key, std::string json) { members_.emplace_back(key, std::move(json)); }

  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& lines() const { return lines_; }
  [[nodiscard]] std::string to_lines() const;
  [[nodiscard]] std::string to_json() const;

 private:
  std::vector<std::pair<std::string, std::string>> lines_;
  std::vector<std::pair<std::string, std::string>> members_;
};

}  // namespace phaseline::app
