#include "apps/jobs/summary.hpp"

#include <algorithm>
#include <cmath>

#include "core/io/file.hpp"
#include "core/text.hpp"

namespace phaseline::app {
namespace {

std::string json_text(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string json = "\"";
  // A file's name may be in any encoding, and JSON must be UTF-8.
  for (const char c : io::normalise_text(std::string(text))) {
    if (c == '"' || c == '\\') json += '\\';
    json +=
        static_cast<unsigned char>(c) < ' ' ? concat("\\u00", hex[c / 16], hex[c % 16]) : std::string(1, c);
  }
  return json + "\"";
}

std::string json_number(double value) { return std::isfinite(value) ? format_exact(value) : "null"; }

template <class T, class Write>
std::string json_list(const std::vector<T>& values, const Write& write) {
  std::vector<std::string> parts(values.size());
  std::ranges::transform(values, parts.begin(), write);
  return "[" + join(parts, ", ") + "]";
}

}  // namespace

void Summary::text(const std::string& key, std::string_view value) { raw(key, json_text(value)); }
void Summary::number(const std::string& key, double value) { raw(key, json_number(value)); }
void Summary::texts(const std::string& key, const std::vector<std::string>& values) {
  raw(key, json_list(values, json_text));
}
void Summary::numbers(const std::string& key, const std::vector<double>& values) {
  raw(key, json_list(values, json_number));
}

void Summary::objects(const std::string& key, const std::vector<Summary>& values) {
  raw(key, json_list(values, [](const Summary& value) { return value.to_json(); }));
}

std::string Summary::to_lines() const {
  std::size_t width = 0;
  for (const auto& [label, text] : lines_) width = std::max(width, label.size());
  std::string result;
  for (const auto& [label, text] : lines_)
    result += concat(label, std::string(width + 2 - label.size(), ' '), text, "\n");
  return result;
}

std::string Summary::to_json() const {
  std::vector<std::string> parts;
  parts.reserve(members_.size());
  for (const auto& [key, json] : members_) parts.push_back(concat(json_text(key), ": ", json));
  return "{" + join(parts, ", ") + "}";
}

}  // namespace phaseline::app
