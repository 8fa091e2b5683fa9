#include "apps/jobs/summary.hpp"

#include "core/io/file.hpp"

namespace phaseline::app {

std::string Summary::to_lines() const {
  std::size_t width = 0;
  for (const auto& [label, text] : lines) width = std::max(width, label.size());
  std::string result;
  for (const auto& [label, text] : lines)
    result += concat(label, std::string(width + 2 - label.size(), ' '), text, "\n");
  return result;
}

Json tidy(Json value) {
  if (value.is_string()) return io::normalise_text(value);  // A file's name may be in any encoding.
  if (value.is_number_float()) {
    const double number = value;
    if (!std::isfinite(number)) return nullptr;
    if (number == std::trunc(number) && std::abs(number) < 0x1p53) return static_cast<std::int64_t>(number);
  } else if (value.is_structured()) {
    for (Json& part : value) part = tidy(std::move(part));
  }
  return value;
}

std::string to_line(const Json& value) {
  return replace_all(replace_all(tidy(value).dump(0), ",\n", ", "), "\n", "");
}

}  // namespace phaseline::app
