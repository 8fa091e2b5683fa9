// Headers and logs that have a key and its value on each line.
#pragma once

#include <map>

#include "core/io/file.hpp"

namespace phaseline::io {

/// Keys are asked for in lower case, with single spaces. The first line with a key counts.
class KeyValues {
 public:
  KeyValues() = default;
  /// `separator` ends a key. Below a heading [Name], a key can also be asked for as "name/key".
  KeyValues(std::string_view text, char separator);
  static KeyValues from_file(const Path& path, char separator);

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] std::string text(const std::string& key, const std::string& otherwise = "") const;
  /// Empty unless the value is one. It may have a decimal comma.
  [[nodiscard]] std::optional<double> number(const std::string& key) const;
  /// Empty unless it is a whole number from 0 to io::most_frames.
  [[nodiscard]] std::optional<int> count(const std::string& key) const;

  /// Empty unless the number is positive, since logs write 0 or -1 for what they do not know.
  template <class Quantity>
  [[nodiscard]] std::optional<Quantity> positive(const std::string& key, Quantity unit) const {
    const auto value = number(key);
    return value > 0 ? std::optional<Quantity>(*value * unit) : std::nullopt;
  }

 private:
  std::map<std::string, std::string> values_;
};

/// The parts of `text` between any of the `separators`, without empty ones.
std::vector<std::string> words_in(std::string_view text, std::string_view separators = " \t");

}  // namespace phaseline::io
