#include "core/io/key_values.hpp"

#include <cmath>

namespace phaseline::io {

KeyValues::KeyValues(std::string_view text, char separator) {
  std::string section;
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    if (line.starts_with('[') && line.ends_with(']')) section = lowercase(line.substr(1, line.size() - 2));
    const std::size_t end = line.find(separator);
    if (end == std::string_view::npos) continue;
    const std::string key = join(words_in(lowercase(line.substr(0, end))), " ");
    const std::string_view value = trim(line.substr(end + 1));
    values_.emplace(key, value);
    if (!section.empty()) values_.emplace(concat(section, "/", key), value);
  }
}

KeyValues KeyValues::from_file(const Path& path, char separator) {
  constexpr std::size_t largest_log = 1U << 20U;
  return {replace_all(normalise_text(read_start(path, largest_log)), "\u00a0", " "), separator};
}

std::string KeyValues::text(const std::string& key, const std::string& otherwise) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : otherwise;
}

std::optional<double> KeyValues::number(const std::string& key) const {
  return to_number(replace_all(text(key), ",", "."));
}

std::optional<int> KeyValues::count(const std::string& key) const {
  const double value = number(key).value_or(-1);
  if (value < 0 || value > most_frames || value != std::floor(value)) return std::nullopt;
  return static_cast<int>(value);
}

std::vector<std::string> words_in(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (std::size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, begin);
    words.emplace_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return words;
}

}  // namespace phaseline::io
